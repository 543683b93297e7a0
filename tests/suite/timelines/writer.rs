//! A small simulated job, as each of the two profilers would write it.

use std::fs;

use serde_json::{Value, json};

pub const EPOCH_NS: i64 = 1_736_408_883_000_000_123;
pub const STEP_US: i64 = 20_000;
const MAIN: i64 = 10;
const AUTOGRAD: i64 = 11;
const QUEUE: i64 = 12;

/// In each step: the loader, a convolution, a ReLU, the convolution's backward op, and an all-reduce.
/// The convolution's launch falls inside the ReLU op.
#[derive(Clone, Copy)]
pub struct Job {
    pub is_ascend: bool,
    pub ranks: i64,
    /// Its loader takes 8 ms and not 0.1.
    pub slow_rank: Option<i64>,
    /// Rank N's clock is N times this ahead.
    pub skew_us: i64,
}

pub const ASCEND: Job = Job { is_ascend: true, ranks: 4, slow_rank: Some(2), skew_us: 0 };
pub const KINETO: Job = Job { is_ascend: false, ..ASCEND };

struct Events {
    job: Job,
    rank: i64,
    all: Vec<Value>,
}

impl Events {
    fn add(&mut self, phase: &str, (pid, tid): (i64, i64), us: i64, mut event: Value) {
        let ns = 1000 * (us + self.rank * self.job.skew_us);
        let exact = EPOCH_NS + ns;
        event["ts"] =
            if self.job.is_ascend { json!(format!("{}.{:03}", exact / 1000, exact % 1000)) } else { json!(ns / 1000) };
        (event["ph"], event["pid"], event["tid"]) = (json!(phase), json!(pid), json!(tid));
        self.all.push(event);
    }

    fn host(&mut self, category: &str, name: &str, tid: i64, [us, length]: [i64; 2], args: Value) {
        self.add("X", (1, tid), us, json!({"cat": category, "name": name, "dur": length, "args": args}));
    }

    fn python(&mut self, name: &str, span: [i64; 2]) {
        self.host("python_function", name, MAIN, span, json!({}));
    }

    fn flow(&mut self, category: &str, from: ((i64, i64), i64), to: ((i64, i64), i64)) {
        let id = self.all.len();
        self.add("s", from.0, from.1, json!({"cat": category, "id": id}));
        self.add("f", to.0, to.1, json!({"cat": category, "id": id}));
    }

    /// Ascend's has no flow from the op, so that only the queue's ids lead back to it.
    fn launch(&mut self, name: &str, (tid, asked): (i64, i64), [us, length]: [i64; 2], is_call: bool) {
        let (id, lane) = (self.all.len(), if is_call { (3, 0) } else { (2, 7) });
        if !self.job.is_ascend {
            self.host("cuda_runtime", "cudaLaunchKernel", tid, [asked, 5], json!({"correlation": id}));
            let mut args = json!({"correlation": id});
            if is_call {
                args =
                    json!({"correlation": id, "In msg nelems": 1 << 23, "dtype": "Float", "Process Group Name": "0"});
            }
            return self.add("X", lane, us, json!({"cat": "kernel", "name": name, "dur": length, "args": args}));
        }
        self.host("enqueue", "Enqueue", tid, [asked, 2], json!({"correlation_id": id}));
        self.host("dequeue", "Dequeue@op", QUEUE, [asked + 150, 20], json!({"correlation_id": id}));
        self.add("X", (4, QUEUE), asked + 155, json!({"name": "Node@launch", "dur": 5, "args": {"level": "node"}}));
        let args = if is_call {
            json!({"alg_type": "RING", "count": 1 << 23, "data_type": "FP32"})
        } else {
            json!({"Task Type": "KERNEL_AICORE"})
        };
        self.add("X", lane, us, json!({"name": name, "dur": length, "args": args}));
        self.flow("HostToDevice", ((4, QUEUE), asked + 155), (lane, us));
    }

    fn step(&mut self, step: i64) {
        let loading = |rank| if Some(rank) == self.job.slow_rank { 8000 } else { 100 };
        let (start, longest) = ((step - 1) * STEP_US, (0..self.job.ranks).map(loading).max().unwrap());
        let (loaded, own) = (start + 10 + loading(self.rank), loading(self.rank));
        self.host("cpu_op", &format!("ProfilerStep#{step}"), MAIN, [start, STEP_US], json!({}));
        self.python("train.py(5): step", [start + 1, STEP_US - 2]);
        self.host(
            "cpu_op",
            "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
            MAIN,
            [start + 5, own],
            json!({}),
        );
        self.python("data.py(9): read_sample", [start + 6, own - 2]);
        self.python("nn.Module: Net_0", [loaded, 400]);
        for (module, op, kernel, at, on_card) in [
            ("Conv2d_0", "aten::conv2d", "Conv2D1", 10, [200, 3000]),
            ("ReLU_0", "aten::relu", "aclnnRelu_Relu_Relu", 120, [3200, 500]),
        ] {
            self.python(&format!("nn.Module: {module}"), [loaded + at, 100]);
            self.python(&format!("net.py({at}): forward"), [loaded + at + 1, 98]);
            self.python("torch/nn/functional.py(1): call", [loaded + at + 2, 96]);
            self.host(
                "cpu_op",
                op,
                MAIN,
                [loaded + at + 3, 90],
                json!({"Input Dims": [[8, 16], []], "Input type": ["float", "Scalar"]}),
            );
            self.launch(kernel, (MAIN, loaded + at + 10), [loaded + on_card[0], on_card[1]], false);
        }
        self.host(
            "cpu_op",
            "autograd::engine::evaluate_function: ConvolutionBackward0",
            AUTOGRAD,
            [loaded + 500, 100],
            json!({}),
        );
        self.host("cpu_op", "ConvolutionBackward0", AUTOGRAD, [loaded + 505, 80], json!({}));
        self.host("cpu_op", "aten::convolution_backward", AUTOGRAD, [loaded + 510, 60], json!({}));
        self.flow("fwdbwd", ((1, MAIN), loaded + 13), ((1, AUTOGRAD), loaded + 505));
        self.launch("Conv2DBackpropFilter2", (AUTOGRAD, loaded + 520), [loaded + 3700, 6000], false);
        let name = if self.job.is_ascend {
            format!("hcom_allReduce__586_{step}_1")
        } else {
            "ncclDevKernel_AllReduce_Sum_f32(x)".into()
        };
        self.host("cpu_op", "c10d::allreduce_", MAIN, [loaded + 700, 50], json!({}));
        self.launch(&name, (MAIN, loaded + 710), [loaded + 9700, longest - own + 2200], true);
        self.add("C", (5, 0), start, json!({"name": "AI Core Freq", "args": {"MHz": 1800}}));
    }
}

impl Job {
    pub fn file(self, folder: &str, rank: i64) -> String {
        match self.is_ascend {
            true => format!("{folder}/card{rank}/ASCEND_PROFILER_OUTPUT/trace_view.json"),
            false => format!("{folder}/worker-{}.json", self.ranks - rank),
        }
    }

    /// Steps 1 to 6.
    pub fn write(self, folder: &str) -> String {
        for rank in 0..self.ranks {
            let mut events = Events { job: self, rank, all: Vec::new() };
            (1..=6).for_each(|step| events.step(step));
            events.all.push(json!({"ph": "M", "name": "process_name", "pid": 5, "args": {"name": "AI Core Freq"}}));
            let (file, list) = (self.file(folder, rank), json!(events.all));
            fs::create_dir_all(file.rsplit_once('/').unwrap().0).unwrap();
            if self.is_ascend {
                let info = json!({"config": {"common_config": {"with_stack": true}}});
                fs::write(format!("{folder}/card{rank}/profiler_info_{rank}.json"), info.to_string()).unwrap();
                fs::write(file, list.to_string()).unwrap();
            } else {
                let group =
                    json!({"pg_name": "0", "pg_desc": "default_pg", "ranks": (0..self.ranks).collect::<Vec<_>>()});
                let job = json!({"rank": rank, "world_size": self.ranks, "pg_config": [group]});
                fs::write(file, format!(r#"{{"traceEvents":{list},"distributedInfo":{job},"with_stack":1,"baseTimeNanoseconds":{EPOCH_NS}}}"#)).unwrap();
            }
        }
        folder.to_owned()
    }
}
