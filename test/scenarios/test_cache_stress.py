"""A table that spans three pages of the visibility map, under every kind of work at once."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

from scenario import TOTALS, Execution, Scenario, create_items, stock_rows

PAGES_A_MAP_PAGE = 32672
PAGES = 2 * PAGES_A_MAP_PAGE + 300
READERS = 2
SNAPSHOTS_A_READER = 8
QUERIES_A_SNAPSHOT = 5


def on_page(page):
    return f"ctid >= '({page},0)' AND ctid < '({page + 1},0)'"


class Stress(Scenario):
    settings = {"gpujoin.feed_workers": 1, "gpujoin.cpu_threads": 2}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        with cls.server.connect() as session:
            create_items(session, PAGES)

    def setUp(self):
        super().setUp()
        self.execute("VACUUM item", "SELECT gpujoin.evict('item')")
        self.execute("SELECT gpujoin.prewarm('item', '{id, price}')")
        self.finished = threading.Event()
        self.vacuumed = threading.Condition()

    def drop_objects(self, session):
        """The table is too large to make again."""

    def write(self, session, seed):
        chance = random.Random(seed)
        while not self.finished.wait(0.005):
            # Half of the changes fall where one page of the map ends and the next begins.
            edge = chance.choice((1, 2)) * PAGES_A_MAP_PAGE + chance.randrange(-200, 200)
            rows = on_page(chance.choice((edge, chance.randrange(PAGES))))
            session.execute(
                chance.choice(
                    (
                        f"UPDATE item SET price = price + 1 WHERE {rows}",
                        f"BEGIN; UPDATE item SET price = -1 WHERE {rows}; ROLLBACK",
                        f"SELECT FROM item WHERE {rows} FOR UPDATE",
                        f"DELETE FROM item WHERE {rows} AND id % 4 = 0",
                        f"INSERT INTO item SELECT id, price + 7 FROM item WHERE {rows} LIMIT 1",
                    )
                )
            )

    def vacuum(self, session):
        while not self.finished.wait(0.01):
            session.execute("VACUUM (TRUNCATE off) item")
            with self.vacuumed:
                self.vacuumed.notify_all()

    def refresh(self, session):
        while not self.finished.wait(0.1):
            session.execute("SELECT gpujoin.prewarm('item', '{id, price}')")

    def read(self, session):
        """Returns executions with the rows that they should have. A snapshot outlives VACUUMs."""
        outcomes = []
        for _ in range(SNAPSHOTS_A_READER):
            session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            executions = []
            for _ in range(QUERIES_A_SNAPSHOT):
                executions.append(Execution.of(session.execute(TOTALS)))
                with self.vacuumed:
                    self.assertTrue(self.vacuumed.wait(60))
            stock = stock_rows(session, TOTALS)
            session.execute("COMMIT")
            outcomes += [(execution, stock) for execution in executions]
        return outcomes

    def test_writers_vacuum_refreshes_and_old_snapshots(self):
        with ThreadPoolExecutor(READERS + 4) as pool:
            others = [pool.submit(self.write, self.connect(), seed) for seed in (1, 2)]
            others += [pool.submit(work, self.connect()) for work in (self.vacuum, self.refresh)]
            try:
                readers = [pool.submit(self.read, self.connect()) for _ in range(READERS)]
                outcomes = [outcome for reader in readers for outcome in reader.result()]
            finally:
                self.finished.set()
            for other in others:
                other.result()

        wrong = sum(execution.rows != stock for execution, stock in outcomes)
        self.assertEqual(wrong, 0, f"{wrong} of {len(outcomes)} answers differ from stock")
        executions = [execution for execution, _ in outcomes]
        self.assertFalse([each for each in executions if "Fallback" in each.node])
        self.assertGreater(min(each.pages[0] for each in executions), PAGES // 2)
        reasons = {reason for each in executions for reason in each.reasons}
        self.assertEqual(reasons, {"first read", "not vacuumed"})

    def test_truncation_and_refill_across_a_page_of_the_map(self):
        size = self.size()
        kept = 2 * PAGES_A_MAP_PAGE - 2000
        self.assert_reads(size, 0)
        self.execute(f"DELETE FROM item WHERE ctid >= '({kept},0)'", "VACUUM item")
        self.assertLessEqual(self.size(), kept)
        self.execute(f"INSERT INTO item SELECT i, 5 FROM generate_series({kept + 1}, {PAGES}) i")
        self.execute("VACUUM item")
        self.assertGreater(self.size(), 2 * PAGES_A_MAP_PAGE)
        resident, streamed = self.compare().pages
        self.assertTrue(PAGES // 2 < resident <= kept, resident)
        self.assert_reads(resident + streamed, 0)
