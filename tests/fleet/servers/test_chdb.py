"""Today's ClickHouse, as its makers' chdb embeds it, behind a stand-in for its HTTP interface."""

import http.server
import threading
import urllib.parse

import scenarios
from chdb import session

from fleet import FleetTest, FolderStore

NAMES, PROGRESS = 1, 3


class Today(scenarios.Basics, FleetTest):
    def make_store(self):
        database, rows = session.Session(str(self.folder / "chdb")), self.folder / "rows"
        self.addCleanup(database.close)
        self.statements, self.refused, self.database = [], [], database
        self.inserts = set()  # the first row's kind, and the two settings for asynchronous inserts
        test, lock = self, threading.Lock()

        def answer(path, body):
            settings = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(path).query))
            del settings["wait_end_of_query"]
            for name, value in settings.items():
                database.query(f"SET {name} = {value}")
            try:
                return run(body, settings)
            finally:
                for name in settings:
                    database.query(f"SET {name} = DEFAULT")

        def run(body, settings):
            statement, _, data = body.partition(b"\n")
            sql = statement.decode()
            test.statements.append(sql)
            if data:
                names = ("async_insert", "wait_for_async_insert")
                test.inserts.add((data[0], *map(settings.get, names)))
                rows.write_bytes(data)
                sql = sql.replace(" FORMAT ", f" FROM INFILE '{rows}' FORMAT ")
            return database.query(sql, "RowBinary").bytes()

        class Front(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                length = int(self.headers["Content-Length"])
                request = self.rfile.read(length)
                if len(request) < length:  # its sender was killed
                    return
                try:
                    with lock:
                        status, body = 200, answer(self.path, request)
                except RuntimeError as error:
                    status, body = 500, str(error).encode()
                    test.refused.append(body)
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Front)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(lambda: self.assertEqual(self.refused, []))
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        store = FolderStore(self.folder)
        store.address = store.reader = f"http://127.0.0.1:{server.server_port}/fleet"
        return store

    def test_rows_expire_both_ways(self):
        job = self.job().run(8)
        self.ship_once(job.folder)
        self.assertIn("TTL expires", str(self.database.query("SHOW CREATE fleet.parcels_v1")))
        self.database.query("SYSTEM STOP TTL MERGES")
        self.database.query(
            "INSERT INTO fleet.parcels_v1 (job, expires) VALUES ('old', '2020-01-02')"
        )
        self.ship_once(job.run(8).folder)
        self.assertTrue(any("DROP PARTITION '2020-01-02'" in sql for sql in self.statements))
        jobs = self.database.query("SELECT DISTINCT job FROM fleet.parcels_v1", "TSV")
        self.assertEqual(str(jobs), "job\n")

    def test_only_shippers_insert_asynchronously_and_they_wait(self):
        job = self.job().run(8).end()
        self.ship_once(job.folder)
        watcher = self.watch()
        self.wait_for("end")
        self.stop(watcher)
        self.assertEqual(self.inserts, {(NAMES, "1", "1"), (PROGRESS, "0", None)})

        self.inserts.clear()
        self.store.address += "?async_insert=0"
        self.ship_once(self.job("other").run(8).end().folder)
        self.assertEqual(self.inserts, {(NAMES, "0", "1")})

    def test_the_distributed_table_is_understood(self):
        # chdb has no clusters, so it gets as far as looking for this one.
        self.refusal("watch", self.store.reader + "?cluster=pair", "--once")
        self.assertIn(b"CLUSTER_DOESNT_EXIST", self.refused[0])
        self.refused.clear()
