"""`stragglers` on phase tables."""

import gzip
import random

from harness import CommandTest

HEADER = "rank,step,phase,start_ns,duration_ns,pp,kind,sync"
MS = 1_000_000


def rows(lengths, ranks=4, steps=10):
    """A data-parallel job. lengths(rank, step) gives (pause, loading, forward, backward) in ms."""
    table = []
    for step in range(0, 5 * steps, 5):
        own = [[round(ms * MS) for ms in lengths(rank, step)] for rank in range(ranks)]
        end = max(map(sum, own)) + 10 * MS
        for rank, (pause, *phases) in enumerate(own):
            clock, at = rank * 10**12, 0
            for name, length in zip(("data loading", "forward", "backward"), phases):
                table.append(f"{4 * rank},{step},{name},{clock + at},{length},0,compute,")
                at += length + (pause if name == "forward" else 0)
            table.append(f"{4 * rank},{step},all-reduce,{clock + at},{end - at},0,comm,grads")
    return table


def slow_second_rank(rank, _step):
    return (0, 0, 60, 120) if rank == 1 else (0, 0, 30, 60)


class PhaseTables(CommandTest):
    def judge(self, table, header=HEADER):
        answer = self.json("stragglers", self.write("t.csv", "\n".join([header, *table]) + "\n"))
        self.answer = answer
        return answer["cause"], [culprit["rank"] for culprit in answer["culprits"]]

    def test_a_slow_rank(self):
        self.assertEqual(self.judge(rows(slow_second_rank)), ("slow-gpu", [4]))
        # Against every phase at its mean, 112.5 ms, and the transfer.
        self.assertAlmostEqual(self.answer["slowdown"], 190 / 122.5, places=4)
        self.assertEqual(self.answer["culprits"][0]["lost_ns"], 10 * 90 * MS)

    def test_a_selection_that_a_table_cannot_make_is_refused(self):
        self.judge(rows(slow_second_rank))
        for option, value in (("--since", "1s"), ("--until", "1s"), ("--device", "0")):
            message = self.refusal("report", self.folder / "t.csv", option, value)
            self.assertIn(f"{option} needs a timeline", message)

    def test_a_healthy_job(self):
        self.assertEqual(self.judge(rows(lambda *_: (0, 1, 30, 60))), ("none", []))

    def test_a_stall_in_a_phase_or_between_two(self):
        for stalled in ((0, 25, 30, 60), (25, 0, 30, 60)):
            table = rows(lambda rank, _, slow=stalled: slow if rank == 2 else (0, 0, 30, 60))
            self.assertEqual(self.judge(table), ("host-stall", [8]))
            self.assertAlmostEqual(self.answer["culprits"][0]["lost_ns"], 250 * MS, delta=10)

    def test_uneven_data_moves_both_phases_and_jitter_does_not(self):
        draw = random.Random(1).uniform
        table = rows(lambda *_: (0, 0, size := draw(20, 40), 2 * size), steps=30)
        self.assertEqual(self.judge(table), ("data-imbalance", []))
        table = rows(lambda *_: (0, 0, draw(20, 40), draw(40, 80)), steps=30)
        self.assertEqual(self.judge(table), ("unknown", []))

    def test_as_people_save_it(self):
        table = rows(slow_second_rank)
        self.judge(table)
        clean = self.answer
        random.Random(2).shuffle(table)
        flipped = [";".join(reversed(row.split(","))) for row in [HEADER.upper(), *table]]
        text = "\ufeffMy run\r\n\r\n" + "\r\n".join(flipped)
        for content in (text.encode(), text.encode("utf-16"), gzip.compress(text.encode())):
            self.assertEqual(self.json("stragglers", "-", stdin=content), clean)
        halves = [self.write(f"{i}.csv", "\n".join([HEADER, *table[i::2]])) for i in range(2)]
        self.assertEqual(self.json("stragglers", *halves), clean)
        self.assertEqual(self.json(*halves), clean)

    def test_only_the_required_columns(self):
        table = [row.rsplit(",", 3)[0] for row in rows(slow_second_rank) if "all-reduce" not in row]
        self.assertEqual(self.judge(table, HEADER.rsplit(",", 3)[0]), ("slow-gpu", [4]))

    def test_repeated_rows_count_once(self):
        table = rows(lambda *_: (0, 1, 30, 60))
        self.assertEqual(self.judge(table + [r for r in table if r[:2] == "8,"]), ("none", []))
        self.assertIn("left out: 40", self.answer["warnings"][0])

    def test_ranks_that_disagree_on_the_order_do_not_stall_the_replay(self):
        table = [
            f"{rank},{step},all-reduce,{at * MS},{MS // 2},0,comm,{'ab'[(at + rank) % 2]}"
            for rank in range(2)
            for step in range(4)
            for at in range(2)
        ]
        self.assertEqual(self.judge(table)[1], [])

    def test_bad_tables_are_refused_with_place_and_cause(self):
        for row, cause in (
            ("0,1,f,0,-5,0,compute,", "line 2, column duration_ns: '-5' is negative"),
            ("-1,1,f,0,5,0,compute,", "column rank: '-1' is negative"),
            ("0,x,f,0,5,0,compute,", "line 2, column step"),
            ("0,1,f,0,5,0,network,", "is neither compute nor comm"),
            ("0,1,,0,5,0,compute,", "is no name"),
            ("0,1,f,0,9000000000000000000,0,compute,", "over 70 years"),
            ("0,1,f", "line 2"),
        ):
            path = self.write("bad.csv", f"{HEADER}\n{row}\n")
            self.assertRegex(self.refusal("stragglers", path), f"bad.csv: .*{cause}")
        path = self.write("bad.csv", "rank,step,phase,start,duration_ns\n0,1,f,0,5\n")
        self.assertIn("no column start_ns", self.refusal("stragglers", path))
        self.assertIn("`gpuwhy stragglers` reads it", self.refusal("top", "kernels", path))

    def test_any_table_gets_a_consistent_answer(self):
        for seed in range(60):
            draw = random.Random(seed)
            lengths = draw.choice([(0,), (0, 1, 2), (MS, 2 * MS, 9 * MS), (0, 5, 10**15)])
            table = [
                f"{draw.randrange(5)},{draw.randrange(6)},{draw.choice(['a', 'gc', 'send'])},"
                f"{draw.choice(lengths) * draw.randrange(4)},{draw.choice(lengths)},"
                f"{draw.randrange(1 + seed % 2)},,{draw.choice(['', '', 'x', 'y'])}"
                for _ in range(draw.choice([1, 30, 300]))
            ]
            with self.subTest(seed=seed):
                cause, culprits = self.judge(table)
                answer = self.answer
                self.assertEqual(len(set(culprits)), len(culprits))
                self.assertEqual(cause == "none", answer["verdict"].startswith("HEALTHY"))
                self.assertNotRegex(answer["verdict"], r"\b(nan|inf)\b")
                self.assertGreaterEqual(answer["slowdown"] or 1, 1)
                saved = sum(finding["saves_ns"] for finding in answer["findings"])
                self.assertLessEqual(saved, (answer["step_ns"] or 0) * answer["steps"])
                draw.shuffle(table)
                self.judge(table)
                self.assertEqual(self.answer["cause"], cause)
