"""Waste in the time of a busy GPU is found and adds up, and a tuned job gets no alarm."""

from harness import CommandTest, faults
from job import MS, US, Job

GEMM = "ampere_bf16_s16816gemm_bf16_256x128_ldg8_f2f_stages_64x3_tn"
CONVOLUTION = "sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc_tilesize128x128x32"
FLASH = "void pytorch_flash::flash_fwd_kernel<Traits>(Params)"
FLASH_BACKWARD = "void pytorch_flash::flash_bwd_dq_dk_dv_loop_kernel<Traits>(Params)"
SOFTMAX = "void (anonymous namespace)::softmax_warp_forward<float, float, float, 9>(float*)"
MEAN = "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::MeanOps>>()"
MULTI_TENSOR = (
    "void at::native::multi_tensor_apply_kernel<at::native::TensorListMetadata<4>, {}>(int)"
)
FUSED_ADAM = MULTI_TENSOR.format("at::native::FusedAdamMathFunctor<float, 4>")


def eager(operation):
    functor = f"at::native::{operation}_kernel_cuda(at::TensorIteratorBase&)::{{lambda()#1}}"
    return f"void at::native::vectorized_elementwise_kernel<4, {functor}>(int)"


RMS_NORM = [eager("pow"), MEAN, eager("rsqrt"), eager("mul"), eager("mul")]
ADAM = [
    eager(name) for name in ("mul", "add", "mul", "mul", "add", "sqrt", "add", "div", "mul", "add")
]


class A100Job(Job):
    """Ranges named in `shapes` are operators with those BF16 inputs."""

    def __init__(self):
        super().__init__()
        self.gpu_name, self.sm_count = "NVIDIA A100-SXM4-80GB", 108
        self.shapes = []

    def run(self, names, length, **fields):
        for name in names:
            self.launch(name, length, **fields)

    def multiply(self, rows, depth, columns, length, name=GEMM, **fields):
        with self.range("aten::mm"):
            self.launch(name, length, **fields)
        self.shapes.append([[rows, depth], [depth, columns]])

    def kineto_events(self):
        shapes = iter(self.shapes)
        for event in super().kineto_events():
            if event["name"].startswith("autograd::"):
                event["cat"] = "cpu_op"
            if event["name"] == "aten::mm":
                event["args"] = {"Input Dims": next(shapes), "Input type": ["c10::BFloat16"] * 2}
            yield event


def products(job, length):
    """Of several names, so that none dominates."""
    job.run([GEMM, GEMM.replace("_tn", "_nn"), GEMM.replace("_tn", "_nt")], length // 3)


class Busy(CommandTest):
    def save(self, step):
        job = A100Job()
        for _ in job.steps(4):
            step(job)
        return job.save_kineto(self.folder / "trace.json")

    def report(self, step):
        report = self.json("report", self.save(step))
        ledger, efficiency = report["ledger"][0], report["efficiency"]
        totals = [
            sum(part["total_ns"] for part in efficiency[key])
            for key in ("ledger", "kinds", "phases")
        ]
        self.assertEqual(totals, [ledger["compute_ns"]] * 2 + [ledger["steady_ns"]])
        return report

    def only_finding(self, step, expected_id, likely_share):
        report = self.report(step)
        self.assertEqual((report["status"], list(faults(report))), ("gpu-bound", [expected_id]))
        finding = report["findings"][0]
        steady = report["ledger"][0]["steady_ns"]
        likely = finding["figures"]["likely_saves_ns"]
        self.assertAlmostEqual(likely / steady, likely_share, delta=0.02)
        self.assertLessEqual(finding["saves_ns"], steady - (report["efficiency"]["floor_ns"] or 0))
        return finding

    def phases(self, step):
        rows = self.json("top", "phases", self.save(step))["rows"]
        return {row["name"]: round(row["percent"]) for row in rows}

    def test_shapes_near_the_roofline_make_a_job_healthy(self):
        def step(job):  # 2 * 8192 * 4096 * 4096 FLOPs take 881 us at 312 TFLOP/s
            for layout in ("_tn", "_nn", "_nt"):
                job.multiply(8192, 4096, 4096, 1100 * US, GEMM.replace("_tn", layout))

        report = self.report(step)
        efficiency = report["efficiency"]
        self.assertEqual((report["status"], report["findings"]), ("healthy", []))
        self.assertEqual(efficiency["rated_percent"], 100)
        self.assertAlmostEqual(efficiency["mfu_percent"], 80.1, delta=0.2)
        self.assertAlmostEqual(efficiency["floor_ns"] / report["ledger"][0]["compute_ns"], 0.801, 3)

    def test_products_at_a_third_of_the_roofline_are_not_called_healthy(self):
        def step(job):
            for layout in ("_tn", "_nn", "_nt"):
                job.multiply(8192, 4096, 4096, 2900 * US, GEMM.replace("_tn", layout))

        report = self.report(step)
        self.assertEqual((report["status"], report["findings"]), ("gpu-bound", []))
        self.assertIn("far from their roofline", report["outlook"])

    def test_a_tuned_job_without_shapes_gets_no_alarm_and_no_clean_bill(self):
        def step(job):
            products(job, 6 * MS)
            job.run([FLASH, "triton_poi_fused_mul_silu_0", "triton_red_fused_rms_norm_1"], 500 * US)
            job.run([FLASH_BACKWARD, FUSED_ADAM], MS)

        report = self.report(step)
        self.assertEqual((report["status"], report["findings"]), ("gpu-bound", []))
        self.assertIsNone(report["efficiency"]["floor_ns"])
        self.assertIsNone(report["efficiency"]["mfu_percent"])
        self.assertIn("record_shapes=True", report["outlook"])

    def test_a_chain_is_named_by_its_pattern_and_told_once(self):
        def step(job):
            products(job, 3 * MS)
            job.run(RMS_NORM, 400 * US)
            job.run([eager("add")] * 3, US)

        finding = self.only_finding(step, "unfused", 4 * 400 * 0.8 / 5000)
        self.assertIn("RMSNorm", finding["evidence"])
        self.assertEqual(finding["fix"], "fusion")

    def test_attention_that_is_written_out(self):
        def step(job):
            products(job, 3 * MS)
            job.run([eager("div"), SOFTMAX], MS)
            products(job, 3 * MS)

        finding = self.only_finding(step, "unfused", 0.85 * 2 / 8)
        self.assertIn("scaled_dot_product_attention", finding["advice"])

    def test_one_kernel_in_a_loop_is_no_chain(self):
        report = self.report(lambda job: job.run([eager("add")] * 20, 100 * US))
        self.assertEqual(list(faults(report)), ["dominant-kernel"])

    def test_an_optimizer_that_is_written_out_is_found_from_the_kernels_alone(self):
        def step(job):
            job.launch(FLASH, MS)
            products(job, 3 * MS)
            job.launch(FLASH_BACKWARD, MS)
            products(job, 3 * MS)
            job.run(ADAM * 8, 100 * US)

        finding = self.only_finding(step, "unfused-optimizer", 0.6 * 8 / 16)
        self.assertEqual(finding["location"]["phase"], "optimizer")
        self.assertEqual(self.phases(step), {"optimizer": 50, "forward": 25, "backward": 25})

    def test_foreach_adam_can_be_fused_but_not_what_clips_beside_a_fused_one(self):
        scale = MULTI_TENSOR.format(
            "at::native::BinaryOpScalarFunctor<float>, std::multiplies<float>"
        )
        root = MULTI_TENSOR.format("at::native::UnaryOpFunctor<float>, at::native::Sqrt<float>")

        def step_with(kernels):
            def step(job):
                products(job, 15 * MS)
                with job.range("Optimizer.step#AdamW.step"):
                    job.run(kernels, 500 * US)

            return step

        self.only_finding(step_with([scale] * 9 + [root]), "unfused-optimizer", 0.6 * 5 / 20)
        self.assertEqual(self.report(step_with([scale] * 5 + [FUSED_ADAM] * 5))["findings"], [])

    def test_passes_inside_an_optimizers_closure_are_not_the_optimizer(self):
        def step(job):
            with job.range("Optimizer.step#Adam.step"):
                products(job, 3 * MS)
                with job.range("autograd::engine::evaluate_function: MmBackward0"):
                    products(job, 6 * MS)
                job.launch(FUSED_ADAM, MS)

        self.assertEqual(self.phases(step), {"backward": 60, "forward": 30, "optimizer": 10})

    def test_ranges_that_name_a_part_of_the_forward_pass(self):
        def step(job):
            with job.range("forward:embedding"):
                job.launch(eager("mul"), MS)
            products(job, 3 * MS)
            with job.range("backward"):
                products(job, 6 * MS)

        self.assertEqual(self.phases(step), {"backward": 60, "forward": 40})

    def test_the_thread_of_autograd_tells_the_backward_pass(self):
        def step(job):
            products(job, 3 * MS)
            job.run([GEMM, FLASH_BACKWARD, GEMM], 2 * MS, thread=2)
            job.launch(FUSED_ADAM, MS)

        self.assertEqual(self.phases(step), {"backward": 60, "forward": 30, "optimizer": 10})

    def test_changes_of_image_layout(self):
        def step(job):
            job.launch("void cudnn::ops::nchwToNhwcKernel<__half, __half, float>(Params)", MS)
            job.launch(CONVOLUTION, MS)
            products(job, 3 * MS)

        finding = self.only_finding(step, "layout-conversion", 0.9 / 5)
        self.assertIn("NHWC", finding["evidence"])

    def test_recomputation_is_told_by_layers_inside_a_backward_operator(self):
        def step_with(operators):
            def step(job):
                products(job, 3 * MS)
                with job.range("autograd::engine::evaluate_function: AddBackward0"):
                    for operator in operators:
                        with job.range(operator):
                            job.launch(CONVOLUTION, MS)
                    products(job, 3 * MS)

            return step

        self.only_finding(step_with(["aten::conv2d", "aten::linear"]), "recomputation", 0.5 * 2 / 8)
        self.assertEqual(self.report(step_with(["aten::linear"] * 2))["findings"], [])

    def test_a_product_of_odd_sizes(self):
        def step(job):  # the floor is 2.03 ms, so a usual kernel takes 4.06
            job.multiply(8192, 768, 50257, 10 * MS, "cutlass_75_tensorop_s1688gemm_bf16_256x128_nn")
            products(job, 6 * MS)

        finding = self.only_finding(step, "low-efficiency", 5.94 / 16)
        self.assertIn("odd sizes", finding["evidence"])
        self.assertIn("8192x768 and 768x50257, at 20%", finding["evidence"])

    def test_few_blocks_are_no_fault_at_the_memorys_peak(self):
        def step_of(length):  # 134 MB of weights take 66 us
            def step(job):
                for layout in ("_tn", "_nn", "_nt") * 4:
                    job.multiply(8, 8192, 8192, length, GEMM.replace("_tn", layout), blocks=32)

            return step

        self.assertEqual(self.report(step_of(80 * US))["status"], "healthy")
        finding = self.only_finding(step_of(160 * US), "small-grid", 0.6 * (1 - 66 / 160))
        self.assertEqual(finding["figures"]["blocks"], 32)

    def test_fp32_attention_and_tf32_gain_by_the_peaks(self):
        def step_with(name):
            return lambda job: (job.launch(name, 6 * MS), products(job, 3 * MS))

        attention = "fmha_cutlassF_f32_aligned_64x64_rf_sm80(AttentionKernel<float>::Params)"
        finding = self.only_finding(step_with(attention), "no-tensor-cores", 6 / 9 * 7 / 8)
        self.assertIn("FP32 attention", finding["evidence"])
        tf32 = "cutlass_80_tensorop_s1688gemm_128x256_32x3_tn_align4"
        finding = self.only_finding(step_with(tf32), "no-tensor-cores", 6 / 9 * 0.8 / 1.8)
        self.assertNotIn("TF32", finding["advice"])

    def test_tf32_wins_less_than_bf16_and_nothing_on_top_of_it(self):
        path = self.save(lambda job: job.launch("ampere_sgemm_128x64_nn", 10 * MS))
        tf32, bf16, both = (
            self.json("whatif", path, "--fix", fix)["speedup"]
            for fix in ("tf32", "bf16", "tf32,bf16")
        )
        self.assertAlmostEqual(tf32, 16**0.85 / 1.8, delta=0.1)
        self.assertEqual(bf16, both)

    def test_an_optimizer_that_launching_limits(self):
        def step(job):
            products(job, 6 * MS)
            with job.range("Optimizer.step#Adam.step"):
                job.run(ADAM * 100, US, call_length=10 * US)

        report = self.report(step)
        found = {each["id"]: each for each in report["findings"]}
        self.assertIn("for its launches", found["unfused-optimizer"]["evidence"])

    def test_a_compiled_forward_kernel_may_name_backward_operators(self):
        def step(job):
            job.run([FLASH, "triton_per_fused_native_layer_norm_backward_1", GEMM], MS)
            job.run([FLASH_BACKWARD, GEMM, FUSED_ADAM], MS)

        self.assertEqual(self.phases(step), {"forward": 50, "backward": 33, "optimizer": 17})

    def test_peaks_follow_from_the_clock_and_bandwidth_of_an_unlisted_gpu(self):
        job = A100Job()
        job.gpu_name, job.sm_count = "NVIDIA GeForce RTX 4060 Laptop GPU", 24
        for _ in job.steps(4):
            job.launch(eager("add"), 10 * MS)
        columns = (
            "computeMinor default 9",
            "clockRate default 2000000000",
            "memoryBandwidth default 252000000000",
        )
        path = job.save_nsys(
            self.folder / "job.sqlite",
            *(f"alter table TARGET_INFO_GPU add {each}" for each in columns),
        )
        self.assertAlmostEqual(
            self.json("whatif", path, "--gpu", "RTX 4090")["speedup"], 4, delta=0.05
        )

    def test_an_amd_gpu_without_a_name_is_told_by_its_units_and_memory(self):
        job = A100Job()
        products(job, 3 * MS)
        device = {
            "id": 0,
            "name": "",
            "computeMajor": 9,
            "computeMinor": 4,
            "warpSize": 64,
            "numSms": 304,
        }
        for gib, name in ((191, "AMD Instinct MI300X"), (255, "AMD Instinct MI325X"), (24, None)):
            header = [device | {"totalGlobalMem": gib << 30}]
            path = job.save_kineto(self.folder / "trace.json", deviceProperties=header)
            self.assertEqual(self.json("report", path)["ledger"][0]["name"], name)

    def test_a_known_fix_goes_before_the_guess_at_a_dominant_kernel(self):
        def step(job):
            job.launch("my_kernel", 8 * MS)
            job.run(RMS_NORM, 400 * US)

        self.assertEqual(list(faults(self.report(step))), ["unfused", "dominant-kernel"])

    def test_a_wait_for_work_from_before_the_profile_is_no_work_of_the_host(self):
        job = A100Job()
        for _ in range(10):
            job.launch(GEMM, MS).correlation = 0
        job.calls.clear()
        job.now -= 40 * US
        with job.range("ProfilerStep#1"):
            job.synchronise("cudaDeviceSynchronize")
            products(job, 9 * MS)
        path = job.save_kineto(self.folder / "trace.json")
        self.assertGreater(self.json("whatif", path, "--scale", "gemm=0.5")["speedup"], 1.9)
