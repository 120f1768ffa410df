import json
import random
import subprocess
import time

import scenarios
from servers import PASSWORD, USER, ClickHouse, free_port

from fleet import FleetTest, blamed

LOGIN = {"GPUWHY_CLICKHOUSE_USER": USER, "GPUWHY_CLICKHOUSE_PASSWORD": PASSWORD}


class Store:
    def __init__(self, servers, parameters=""):
        self.servers, self.parameters, self.env = servers, parameters, LOGIN
        self.reader = f"{servers[0].url}/fleet{parameters}"

    def writer(self, host):
        server = self.servers[str(host).endswith("1") % len(self.servers)]
        return f"{server.url}/fleet{self.parameters}"

    def go_away(self):
        for server in self.servers:
            server.kill()

    def come_back(self):
        for server in self.servers:
            server.start()


class OneServer(scenarios.Basics, scenarios.Survival, scenarios.EndToEnd, FleetTest):
    def make_store(self):
        self.server = ClickHouse(self.folder / "clickhouse").configure()
        self.addCleanup(self.server.kill)
        return Store([self.server.start()])

    def test_killing_the_server_at_any_moment_loses_nothing(self):
        chance = random.Random(3)
        job = self.job().run(8)
        self.ship_all(job)
        self.watch()
        self.wait_for("window")
        for _ in range(5):
            job.run(24, slow={2: 1.3})
            time.sleep(chance.uniform(0, 1.5))  # only to spread the kills
            self.server.kill()
            self.server.start()
        job.end()
        self.wait_for("end")
        self.assert_every_step_once(job.steps)
        self.assertEqual(self.alarms(), [("alarm", "slow-gpu", 2), ("clear", "slow-gpu", 2)])

    def test_credentials_come_from_a_file_and_show_nowhere(self):
        self.ship_once(self.job().run(8, slow={1: 1.4}).end().folder)
        file = self.write("login", f"\ufeff{USER}:{PASSWORD}\r\n")
        env = dict.fromkeys(LOGIN, "wrong") | {"GPUWHY_CLICKHOUSE_CREDENTIALS": str(file)}
        self.assertEqual(self.json("watch", self.store.reader, "--once", env=env)["ranks"], 4)
        file.write_text(f"{USER}:hunter3\n")
        message = self.refusal("watch", self.store.reader, "--once", env=env)
        self.assertIn("refuses the credentials", message)
        self.assertNotRegex(message, f"hunter|{USER}")
        file.write_text("reader:\n")
        self.assertEqual(self.json("watch", self.store.reader, "--once", env=env)["ranks"], 4)

    def test_rows_expire(self):
        job = self.job().run(8)
        self.ship_once(job.folder, "--keep=3")
        days = "SELECT DISTINCT expires - today() FROM fleet.parcels_v1 WHERE kind = 0"
        self.assertIn(self.server.ask(days), ("3", "4", "5"))  # by the time of day
        self.assert_old_rows_go(job)

    def assert_old_rows_go(self, job):
        self.server.ask("INSERT INTO fleet.parcels_v1 (job, expires) VALUES ('old', '2020-01-02')")
        self.ship_once(job.run(8).folder)
        self.assertEqual(self.server.ask("SELECT DISTINCT job FROM fleet.parcels_v1"), "job")
        self.assertEqual(self.once()["windows"], 2)

    def test_a_table_with_no_kind_in_its_partition_key_is_read_written_and_pruned(self):
        job = self.job().run(8, slow={1: 1.4})
        self.ship_once(job.folder)
        schema = self.server.ask("SHOW CREATE fleet.parcels_v1 FORMAT TSVRaw")
        self.assertIn("expires + (0 * kind)", schema)
        self.server.ask("RENAME TABLE fleet.parcels_v1 TO fleet.rows")
        self.server.ask(schema.replace("expires + (0 * kind)", "expires"))
        self.server.ask("INSERT INTO fleet.parcels_v1 SELECT * FROM fleet.rows")
        self.assert_old_rows_go(job)
        self.assertEqual(blamed(self.once("--steps=1:8")), [(1, "slow-gpu")])

    def test_a_window_with_its_names_is_one_part_that_a_look_for_requests_leaves_unread(self):
        self.ship_once(self.job().run(8).folder)
        self.assertEqual(self.server.ask("SELECT count() FROM system.parts"), "1")
        look = "SELECT note FROM fleet.parcels_v1 WHERE kind = 4 FORMAT JSON"
        self.assertEqual(json.loads(self.server.ask(look))["statistics"]["rows_read"], 0)


class TwoShards(scenarios.Survival, scenarios.EndToEnd, FleetTest):
    def make_store(self):
        servers = [ClickHouse(self.folder / f"shard{index}") for index in range(2)]
        place = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
        shards = "".join(place.format(server.tcp) for server in servers)
        for server in servers:
            self.addCleanup(server.kill)
            server.configure(f"<remote_servers><pair>{shards}</pair></remote_servers>").start()
        return Store(servers, "?cluster=pair")

    def test_record_starts_a_shipper(self):
        self.run_program("watch", self.store.writer("1"), "--once")  # makes the idle shard's tables
        super().test_record_starts_a_shipper()

    def test_each_shard_holds_its_own_hosts(self):
        job = self.job().run(16, slow={3: 1.4}).end()
        for host in job.hosts:
            self.ship_once(host)
        for server in self.store.servers:
            self.assertEqual(server.ask("SELECT count() FROM fleet.parcels_v1 WHERE kind = 0"), "2")
        self.assertEqual((self.once()["ranks"], blamed(self.once())), (4, [(3, "slow-gpu")]))


class Https(FleetTest):
    def test_the_certificate_is_checked(self):
        certificate, key, port = self.folder / "certificate", self.folder / "key", free_port()
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
        request += " -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            [*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
        )
        files = f"<certificateFile>{certificate}</certificateFile>"
        files += f"<privateKeyFile>{key}</privateKeyFile>"
        lenient = "<verificationMode>none</verificationMode>"
        server = ClickHouse(self.folder / "clickhouse")
        self.addCleanup(server.kill)
        server.configure(
            f"<https_port>{port}</https_port><openSSL><server>{files}{lenient}</server></openSSL>"
        ).start()
        self.store.address = self.store.reader = f"https://127.0.0.1:{port}"
        self.assertIn("certificate", self.refusal("watch", self.store.reader, "--once"))
        self.env["CURL_CA_BUNDLE"] = str(certificate)
        self.ship_once(self.job().run(8, slow={1: 1.4}).end().folder)
        self.assertEqual(blamed(self.once()), [(1, "slow-gpu")])
