"""What the soak's sessions do. Each call of act() is one transaction, or one mishap."""

import os
import random
import signal
from collections import Counter

from harness.service import await_service
from harness.session import SqlError

SALES = "sale s JOIN customer c ON c.id = s.customer"
QUERIES = [
    f"SELECT region, count(*), sum(amount), max(note) FROM {SALES} GROUP BY 1",
    f"SELECT s.id, name, amount FROM {SALES} WHERE units = {{n}} % 9 AND region < 5",
    f"SELECT s.id, sum(amount * credit) FROM {SALES} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {{n}}",
    f"SELECT count(*), sum(units) FROM {SALES} WHERE reverse(name || units) < '{{n}}'",
    "SELECT count(a.id), count(b.id), sum(a.amount - b.amount)"
    " FROM sale a FULL JOIN sale b ON a.id = b.id + {n}",
    "SELECT c.id FROM customer c"
    " WHERE NOT EXISTS (SELECT FROM sale WHERE customer = c.id AND units > {n} % 9)",
    "SELECT o.id, count(*) FROM offer o JOIN sale_old ON days @> day AND units = 1 GROUP BY 1",
    "SELECT count(*) FROM sale s WHERE amount > (SELECT avg(amount) + {n} FROM sale_old)"
    " AND note IN (SELECT 'note ' || region FROM customer)",
]
SETTINGS = {
    "gpujoin.mode": ["force", "force", "force", "auto"],
    "gpujoin.work_mem": ["4GB", "4GB", "256kB"],
    "gpujoin.spill_memory": ["1GB", "0"],
    "gpujoin.result_buffer": ["4MB", "8kB"],
    "gpujoin.radix_rows": ["0", "0", "512"],
    "gpujoin.use_cache": ["on", "on", "on", "off"],
}
# The tables keep their sizes, so that nothing has a reason to grow.
WRITES = [
    "UPDATE sale SET amount = (amount + 1) % 400, note = 'note ' || {n} WHERE id % 4000 = {n}",
    "UPDATE sale SET id = 39999 - id WHERE id IN ({n}, 39999 - {n})",
    "UPDATE customer SET region = (region + 1) % 13 WHERE id = {n}",
    "BEGIN; DELETE FROM sale WHERE id % 1000 = {n}; ROLLBACK",
    "WITH gone AS (DELETE FROM sale WHERE id = 300 * {n} RETURNING *) INSERT INTO sale TABLE gone",
]
UPKEEP = [
    "VACUUM sale, customer, offer",
    "VACUUM (FREEZE, ANALYZE) sale",
    "SELECT gpujoin.prewarm('sale')",
    "SELECT gpujoin.evict('sale_old')",
    "SELECT count(*) FROM gpujoin.similarity_join('SELECT id, name FROM customer LIMIT 300')",
]
DDL = [
    "VACUUM FULL sale_new",
    "TRUNCATE offer; CALL fill_offers({n} % 5)",
    "ALTER TABLE sale ALTER units TYPE int8",
    "ALTER TABLE sale ALTER units TYPE int4",
    "CREATE INDEX offer_days ON offer USING gist (days)",
    "DROP INDEX offer_days",
    "CREATE TABLE scrap AS TABLE customer; SELECT gpujoin.prewarm('scrap'); DROP TABLE scrap",
    "ALTER TABLE sale DETACH PARTITION sale_old;"
    " ALTER TABLE sale ATTACH PARTITION sale_old FOR VALUES FROM (0) TO (20000)",
]
CANCELED, SERVICE_LOST, DEADLOCK, ROW_MOVED = "57014", "58000", "40P01", "40001"
INDEX_EXISTS, INDEX_MISSING = "42P07", "42704"


class Actor:
    pause = 0  # The longest, in seconds, between two acts.
    tolerated = {CANCELED, DEADLOCK}

    def __init__(self, server, seed):
        self.session = server.connect()
        self.chance = random.Random(seed)
        self.counts = Counter()
        self.faults = []

    def choose(self, statements):
        return self.chance.choice(statements).format(n=self.chance.randrange(1, 100))

    def work_until(self, over, service_may_die):
        tolerated = self.tolerated | ({SERVICE_LOST} if service_may_die else set())
        while not over.wait(self.chance.uniform(0, self.pause)):
            try:
                self.act()
            except SqlError as error:
                self.counts[f"errors {error.sqlstate}"] += 1
                if error.sqlstate not in tolerated:
                    self.faults.append(str(error))
                if not self.session.is_connected:
                    return
                self.roll_back()

    def roll_back(self):
        while self.session.in_transaction and self.session.is_connected:
            try:
                self.session.execute("ROLLBACK")
            except SqlError:
                continue  # It was cancelled too.


class Reader(Actor):
    def act(self):
        query = self.choose(QUERIES)
        settings = [f"SET LOCAL {name} = '{self.choose(v)}'" for name, v in SETTINGS.items()]
        self.session.execute("; ".join(["BEGIN ISOLATION LEVEL REPEATABLE READ", *settings]))
        answers = [Counter(self.session.rows(query)) for _ in range(2)]
        stock = Counter(self.session.rows(f"SET LOCAL gpujoin.mode = off; {query}"))
        self.session.execute("COMMIT")
        self.counts["answers compared"] += len(answers)
        if any(answer != stock for answer in answers):
            self.faults.append(f"a wrong answer to {query} after {settings}")


class Changer(Actor):
    tolerated = Actor.tolerated | {ROW_MOVED, INDEX_EXISTS, INDEX_MISSING}

    def __init__(self, server, seed, name, statements, pause):
        super().__init__(server, seed)
        self.name, self.statements, self.pause = name, statements, pause

    def act(self):
        self.session.execute(self.choose(self.statements))
        self.counts[self.name] += 1


class Canceller(Actor):
    pause = 0.5

    def __init__(self, server, seed, victims):
        super().__init__(server, seed)
        self.victims = victims

    def act(self):
        self.session.execute(
            f"SELECT pg_cancel_backend({self.chance.choice(self.victims).session.pid})"
        )
        self.counts["cancels"] += 1


def kill_service(session):
    os.kill(await_service(session), signal.SIGKILL)


def cast(server):
    readers = [Reader(server, seed) for seed in range(4)]
    changers = [
        Changer(server, 10, "writes", WRITES, 0.4),
        Changer(server, 11, "writes", WRITES, 0.4),
        Changer(server, 12, "vacuums and loads", UPKEEP, 0.3),
        Changer(server, 13, "DDL statements", DDL, 2),
    ]
    return [*readers, *changers, Canceller(server, 14, readers + changers)]
