"""The cache on a hot standby, where replay sets the bits."""

import contextlib

from scenario import TOTALS, Scenario, create_items

from harness.server import Standby, wait_until

PAGES = 400
# An insertion leaves nothing to prune, so only setting its page's bit conflicts with a snapshot.
INSERT = "INSERT INTO item VALUES (1000, 1000)"
UPDATE = "UPDATE item SET price = price + 1 WHERE id = 7"


class OnStandby(Scenario):
    def start_standby(self, **settings):
        create_items(self.session, PAGES)
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        common = {"gpujoin.cache_on_standby": "on", "max_standby_streaming_delay": -1}
        self.standby = stack.enter_context(Standby(self.server, common | settings))
        self.standby.catch_up()
        self.reader = self.connect(self.standby)
        self.other = self.connect(self.standby)
        self.assert_loads_afresh(session=self.reader)

    def replay(self, *statements):
        self.execute(*statements)
        self.standby.catch_up()

    def take_old_snapshot(self):
        self.reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        return self.assert_reads(PAGES, 0, session=self.reader).rows

    def await_blocked_replay(self):
        self.execute("SELECT pg_logical_emit_message(true, 'flush', '')")
        blocked = (
            "SELECT FROM pg_stat_activity WHERE backend_type = 'startup'"
            " AND wait_event IN ('RecoveryConflictSnapshot', 'relation')"
        )
        wait_until(lambda: self.other.rows(blocked), "replay to wait")

    def test_changes_are_replayed_and_the_setting_is_obeyed(self):
        self.start_standby()
        self.replay(UPDATE, "VACUUM item")
        self.assert_reads(PAGES - 1, 1, session=self.reader)
        self.assert_reads(PAGES, 0, session=self.reader)
        self.reader.execute("SET gpujoin.cache_on_standby = off")
        self.assert_reads(0, PAGES, "standby", session=self.reader)

    def test_without_feedback_replay_waits_for_an_old_snapshot(self):
        self.start_standby()
        old = self.take_old_snapshot()
        self.execute(INSERT, "VACUUM item")
        self.await_blocked_replay()
        self.assertNotEqual(self.assert_reads(PAGES, 1, session=self.other).rows, old)
        self.assertEqual(self.assert_reads(PAGES, 1, session=self.reader).rows, old)
        self.reader.execute("COMMIT")
        self.standby.catch_up()
        self.assert_reads(PAGES, 1, "first read", session=self.reader)

    def test_without_feedback_replay_may_cancel_an_old_snapshot(self):
        self.start_standby(max_standby_streaming_delay=0)
        self.take_old_snapshot()
        self.replay(INSERT, "VACUUM item")
        self.assert_reads(PAGES, 1, "first read", session=self.other)
        with self.assert_raises("40001"):
            self.reader.execute(TOTALS)

    def test_with_feedback_the_bit_is_not_set_under_an_old_snapshot(self):
        self.start_standby(hot_standby_feedback="on", wal_receiver_status_interval=1)
        old = self.take_old_snapshot()
        reported = "SELECT FROM pg_stat_replication WHERE backend_xmin IS NOT NULL"
        wait_until(lambda: self.session.rows(reported), "feedback")
        self.replay(INSERT, UPDATE, "VACUUM item")
        self.assertNotEqual(self.assert_reads(PAGES - 1, 2, session=self.other).rows, old)
        execution = self.assert_reads(PAGES - 1, 2, "not vacuumed", session=self.reader)
        self.assertEqual(execution.rows, old)

    def test_promotion_keeps_the_cache(self):
        self.start_standby()
        self.replay(UPDATE, "VACUUM item")
        self.assertEqual(self.reader.value("SELECT pg_promote()"), "t")
        self.reader.execute("UPDATE item SET price = 0 WHERE id = 9")
        self.reader.execute("VACUUM item")
        self.assert_reads(PAGES - 2, 2, "first read", session=self.reader)
        self.assert_reads(PAGES, 0, session=self.reader)

    def test_replayed_ddl_queues_behind_a_query_that_loads(self):
        self.start_standby()
        self.reader.execute("BEGIN; SELECT gpujoin.evict('item')")
        self.execute("ALTER TABLE item ADD added int DEFAULT 1")
        self.await_blocked_replay()
        self.assert_loads_afresh(session=self.reader)
        self.reader.execute("COMMIT")
        self.standby.catch_up()
        self.assert_reads(PAGES, 0, session=self.reader)
