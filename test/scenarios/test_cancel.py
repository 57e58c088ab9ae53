"""A query can be stopped wherever it is, and leaves nothing behind on the device."""

from scenario import ENDLESS, TOTALS, Scenario, create_items, frozen

from harness.server import wait_until
from harness.service import await_idle_device

PAGES = 3000
CANCELED = "57014"


class Cancel(Scenario):
    def setUp(self):
        super().setUp()
        # A session that has run a join keeps a little device memory, so the observer runs none.
        create_items(self.session, PAGES)
        self.execute("SELECT gpujoin.prewarm('item')")
        await_idle_device(self.session)
        self.client = self.connect()

    def task_memory(self):
        return self.device("memory_used - cache_used")

    def start_endless_kernel(self):
        self.execute("SELECT gpujoin.reset_stats()")
        self.client.send(ENDLESS)
        claimed = "SELECT pages_resident FROM gpujoin.stats"
        wait_until(lambda: self.number(claimed) == 4 * PAGES, "all four scans to begin")
        self.await_wait(self.client, "Extension")
        self.assertGreater(self.task_memory(), 0)

    def assert_canceled(self):
        with self.assert_raises(CANCELED):
            self.client.receive(timeout=60)

    def assert_all_is_well(self):
        await_idle_device(self.session)
        self.assert_reads(PAGES, 0, session=self.client)

    def test_during_a_kernel(self):
        self.start_endless_kernel()
        self.client.cancel()
        self.assert_canceled()
        self.assert_all_is_well()

    def test_during_a_kernel_whose_columns_are_evicted(self):
        self.start_endless_kernel()
        self.assertGreater(self.number("SELECT gpujoin.evict('item')"), 0)
        with self.server.connect() as other:
            self.assert_loads_afresh(session=other)
        self.client.cancel()
        self.assert_canceled()
        self.assert_all_is_well()

    def test_in_the_midst_of_batches(self):
        self.client.execute("SET gpujoin.work_mem = '64kB'; SET gpujoin.spill_memory = 0")
        self.client.send(ENDLESS)
        files = "SELECT count(*) FROM pg_ls_tmpdir()"
        wait_until(lambda: self.number(files) > 0, "a temporary file")
        self.client.cancel()
        self.assert_canceled()
        self.client.execute("RESET gpujoin.work_mem")
        self.assertEqual(self.number(files), 0)
        self.assert_all_is_well()

    def test_statement_timeout(self):
        self.client.execute("SET statement_timeout = '200ms'")
        self.client.send(ENDLESS)
        self.assert_canceled()
        self.client.execute("RESET statement_timeout")
        self.assert_all_is_well()

    def test_during_a_verdict(self):
        self.create_gate()
        self.client.send(f"{TOTALS} WHERE gate(id + digit)")
        self.await_wait(self.client, "advisory")
        self.client.cancel()
        self.assert_canceled()
        self.assert_all_is_well()

    def test_while_the_service_does_not_answer(self):
        with frozen(self.device("service_pid")):
            self.client.send(TOTALS)
            self.await_wait(self.client, "Extension")
            self.client.cancel()
            self.assert_canceled()
        self.assert_all_is_well()

    def test_the_backend_is_terminated(self):
        self.start_endless_kernel()
        self.execute(f"SELECT pg_terminate_backend({self.client.pid})")
        with self.assert_raises("57P01"):
            self.client.receive(timeout=60)
        self.client = self.connect()
        self.assert_all_is_well()
