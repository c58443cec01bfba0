"""Checks what node cases do not cover: whole graphs against ONNX Runtime, and the errors for bad files.

usage: graphs.py RUN_CASES FOLDER

It also leaves the models that api.cpp reads in FOLDER.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from cases import outcome, run, write_case

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int64)


def model_of(text, opset=20, **weights):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]>'
    model = onnx.parser.parse_model(header + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in weights.items())
    return model


BROADCAST = model_of("g (float[a,b] x, float[c,d] y) => (float[?,?] z) { s = Add(x, y) t = Mul(s, x) z = Sub(t, y) }")
NETWORK = model_of(
    """g (float[n,3,h,w] x) => (float[n,?] y) {
      a = Conv<pads=[1,1,1,1]>(x, k1, b1)  b = BatchNormalization(a, b1, b1, b1, v)  c = Relu(b)
      d = MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(c)
      e = Conv<auto_pad="SAME_LOWER", group=2>(d, k2)  f = Add(d, e)
      gate = GlobalAveragePool(f)  i = Mul(f, gate)  j = Resize<mode="linear">(i, , twice)
      k = ConvTranspose<strides=[2,2], pads=[1,0,0,1]>(d, k3)  l = Concat<axis=1>(j, k)
      p, q = Split<axis=1, num_outputs=2>(l)  r = Pad<mode="reflect">(p, widths)
      s = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1, count_include_pad=1>(r)
      y = Flatten(s)
    }""",
    k1=floats(64, 3, 3, 3) / 5,
    b1=floats(64),
    v=floats(64) ** 2 + 1,
    k2=floats(64, 32, 2, 2) / 10,
    k3=floats(64, 8, 3, 3) / 10,
    twice=np.float32([1, 1, 2, 2]),
    widths=ints(0, 0, 1, 0, 0, 0, 2, 1),
)
SHAPES = model_of(
    """g (float[n,m,6] x) => (float[?,?,?] y, int64[?] count) {
      s = Shape(x)  n = Gather(s, zero)  m = Slice(s, one, two)  half = Div(m, two)  u = Unsqueeze(n, first)
      t = Concat<axis=0>(u, infer, three)  a = Reshape(x, t)  b = Slice(a, half, last, one)
      c = Slice(b, infer, least, one, back)  size = Size(c)  count = Range(zero, size, n)
      f = Cast<to=1>(m)  r = Sqrt(f)  y = Div(c, r)
    }""",
    zero=np.int64(0).reshape(()),
    first=ints(0),
    one=ints(1),
    two=ints(2),
    three=ints(3),
    infer=ints(-1),
    back=ints(-2),
    last=ints(2**63 - 1),
    least=ints(-(2**63)),
)
FUNCTIONS = model_of(
    """g (float[n] x) => (float[n] y) { a = own.twice<slope=0.5>(x)  y = own.twice(a) }
    <domain: "own", opset_import: ["": 20, "own": 1]>
    twice <slope: float = 3.0> (x) => (y) { a = own.once<alpha: float = @slope>(x)  y = own.once(a) }
    <domain: "own", opset_import: ["": 20]>
    once <alpha> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }"""
)
BRANCH = model_of(
    """g (float[n] x, bool c) => (float[?] y) {
      y = If(c) <then_branch = t () => (float[?] a) { a = Concat<axis=0>(x, x) },
                 else_branch = e () => (float[?] b) { b = Neg(x) }>
    }"""
)
LOOP = model_of(
    """g (float[n] x, int64 most) => (float[n] y, float[?,n] all) {
      go = Constant<value = bool {1}>()
      y, all = Loop(most, go, x) <body = b (int64 i, bool c, float[n] s) => (bool more, float[n] t, float[n] out) {
        f = Cast<to=1>(i)  a = Abs(s)  t = Add(a, f)  top = ReduceMax<keepdims=0>(t)
        limit = Constant<value = float {20}>()  more = Less(top, limit)  out = Mul(t, x) }>
    }"""
)
SCAN = model_of(
    """g (float[3] s, float[3,n] x) => (float[3] last, float[3,n] all) {
      last, all = Scan(s, x) <num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[-1],
        body = b (float[3] a, float[3] row) => (float[3] t, float[3] out) { t = Add(a, row)  out = Tanh(t) }>
    }"""
)
SEQUENCE = model_of(
    """g (float[n,4] x) => (float[?,n] y, int64 count) {
      a = SplitToSequence<axis=1, keepdims=0>(x)  b = SequenceAt(a, one)  c = SequenceErase(a)
      d = SequenceInsert(c, b, one)  y = ConcatFromSequence<axis=0, new_axis=1>(d)  count = SequenceLength(d)
    }""",
    one=np.int64(1).reshape(()),
)
QUANTISED = model_of(
    """g (float[n,m,64] x) => (int32[n,m,96] y, float[n,m,96] z) {
      q, scale, point = DynamicQuantizeLinear(x)  y = MatMulInteger(q, w, point, points)
      d = DequantizeLinear(w, scales, points)  z = MatMul(x, d)
    }""",
    w=RANDOM.integers(0, 256, (64, 96), np.uint8),
    points=RANDOM.integers(0, 256, 96, np.uint8),
    scales=floats(96) / 500,
)
RECURRENT = model_of(
    """g (float[t,n,5] x, int32[n] lengths) => (float[t,2,n,4] y, float[2,n,4] h, float[t,1,n,4] z) {
      y, h = LSTM<hidden_size=4, direction="bidirectional">(x, w, r, b, lengths)
      z = GRU<hidden_size=4, linear_before_reset=1>(x, gw, gr, gb, lengths)
    }""",
    w=floats(2, 16, 5),
    r=floats(2, 16, 4),
    b=floats(2, 32),
    gw=floats(1, 12, 5),
    gr=floats(1, 12, 4),
    gb=floats(1, 24),
)
DENSE = model_of(
    "g (float[n,32] x) => (float[n,2] y) { a = Gemm<transB=1>(x, w, b)  c = Tanh(a)  y = MatMul(c, head) }",
    w=floats(64, 32) / 5,
    b=floats(64),
    head=floats(64, 2) / 5,
)
TIED = model_of(
    "g (int64[n,m] x) => (float[n,m,70] y) { a = Gather(w, x)  b = Tanh(a)  t = Transpose(w)  y = MatMul(b, t) }",
    w=floats(70, 24),
)

AGREE = {
    "tied": (TIED, [[ints(0, 69, -1, 64, 5, -70).reshape(2, 3)]]),
    "broadcast": (
        BROADCAST,
        [[floats(*a), floats(*b)] for a, b in [((1, 3), (2, 1)), ((2, 3), (1, 1)), ((0, 1), (1, 4))]],
    ),
    "network": (NETWORK, [[floats(2, 3, 12, 15)], [floats(1, 3, 9, 8)]]),
    "shapes": (SHAPES, [[floats(2, 5, 6)], [floats(1, 1, 6)]]),
    "functions": (FUNCTIONS, [[floats(7)]]),
    "branch": (BRANCH, [[floats(3), np.array(True)], [floats(3), np.array(False)]]),
    "loop": (LOOP, [[floats(3), np.array(most)] for most in (1, 4, 2**63 - 1)]),
    "scan": (SCAN, [[floats(3), floats(3, 5)]]),
    "sequence": (SEQUENCE, [[floats(3, 4)]]),
    "quantised": (QUANTISED, [[floats(2, 20, 64)]]),
    "recurrent": (RECURRENT, [[floats(6, 3, 5), np.int32([6, 2, 4])]]),
    "dense": (DENSE, [[floats(1, 32)], [floats(70, 32)]]),
}


def with_external_data(location, **entries):
    model = onnx.ModelProto.FromString(DENSE.SerializeToString())
    weight = model.graph.initializer[0]
    onnx.external_data_helper.set_external_data(weight, location, **entries)
    weight.ClearField("raw_data")
    return model


def nested(depth):
    text = "y = Neg(x)"
    for _ in range(depth):
        text = f"y = If(c) <then_branch = t () => (float y) {{ {text} }}, else_branch = e () => (float y) {{ y = Abs(x) }}>"
    return model_of(f"g (float x, bool c) => (float y) {{ {text} }}")


def calling(bodies):
    header = '<domain: "own", opset_import: ["": 20, "own": 1]>'
    functions = [f"{header} f{number} (x) => (y) {{ {body} }}" for number, body in enumerate(bodies)]
    return model_of("g (float x) => (float y) { y = own.f0(x) }" + "".join(functions))


def tenfold(number):
    return " ".join(f"y{i} = own.f{number + 1}(x)" for i in range(9)) + f" y = own.f{number + 1}(x)"


def refusals(root):
    """Each has a model, its inputs, and what its error must say."""
    row = [floats(1, 32)]
    unknown = "g (float x) => (float y) { a = Det(x)  b = own.Odd(a)  c = Det(b)  y = Bernoulli(c) }"
    growing = """g (float[n] x, int64 most) => (float[?] y) { y = Loop(most, , x) <body =
        b (int64 i, bool c, float[?] s) => (bool d, float[?] t) { d = Identity(c)  t = Concat<axis=0>(s, x) }> }"""
    return {
        "unknown": (model_of(unknown), [], "supported: Bernoulli (opset 20), Det (opset 20), own.Odd (opset 1)"),
        "future": (model_of("g (float x) => (float y) { y = Neg(x) }", 1000), [], "Neg (opset 1000). The newest"),
        "undefined": (model_of("g (float x) => (float y) { y = Neg(z) }"), [], "Neg 'y': nothing before it gives"),
        "misfit": (BROADCAST, [floats(2, 3), floats(2, 2)], "does not broadcast"),
        "beyond": (TIED, [ints(70).reshape(1, 1)], "out of range"),
        "growing": (model_of(growing), [floats(2), np.array(3)], "state that changes its shape"),
        "deep": (nested(20), [], "nest deeper than the limit of 16"),
        "recursive": (calling(["y = own.f0(x)"]), [], "nest deeper than the limit of 16"),
        "exploding": (calling([*map(tenfold, range(12)), "y = Identity(x)"]), [], "more nodes than the limit"),
        "parent": (with_external_data("../weights"), row, "outside the model's folder"),
        "absolute": (with_external_data(str(root / "weights")), row, "outside the model's folder"),
        "linked": (with_external_data("link"), row, "outside the model's folder"),
        "absent": (with_external_data("nothing"), row, "cannot open the file"),
        "short": (with_external_data("weights", offset=8), row, "the file is too short"),
        "truncated": (DENSE, row, "damaged"),
    }


def main(program, folder):
    root = Path(folder).resolve()
    shutil.rmtree(root, ignore_errors=True)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    expected = {}
    for name, (model, runs) in AGREE.items():
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        for number, inputs in enumerate(runs):
            write_case(root / f"{name}_{number}", model, inputs)
            feeds = {x.name: value for x, value in zip(model.graph.input, inputs, strict=True)}
            expected[f"{name}_{number}"] = model, session.run(None, feeds)
    write_case(root / "external", with_external_data("data/weights", offset=4, length=8192), AGREE["dense"][1][0])
    expected["external"] = expected["dense_0"]
    refused = refusals(root)
    for name, (model, inputs, _) in refused.items():
        write_case(root / name, model, inputs)

    weights = DENSE.graph.initializer[0].raw_data
    (root / "external/data").mkdir()
    (root / "external/data/weights").write_bytes(bytes(4) + weights)
    for path in (root / "weights", root / "short/weights"):
        path.write_bytes(weights)
    (root / "linked/link").symlink_to(root / "weights")
    (root / "truncated/model.onnx").write_bytes(DENSE.SerializeToString()[:-100])

    run(program, [root / name for name in [*expected, *refused]])
    results = {name: outcome(root / name, model, outputs, 1e-4, 1e-4) for name, (model, outputs) in expected.items()}
    for name, (_, _, words) in refused.items():
        error = (root / name / "error.txt").read_text() if (root / name / "error.txt").exists() else "no error"
        results[name] = "passed" if words in error else error
    print(f"{sum(result == 'passed' for result in results.values())} of {len(results)} graphs and files pass")
    return "\n".join(f"{name}: {result}" for name, result in results.items() if result != "passed") or None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
