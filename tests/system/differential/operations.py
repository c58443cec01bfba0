"""The steps of a random function that are plain operations. Each takes the function and a value, and gives a value."""

from function import ELEMENTS, FLOATS, INTEGERS, ONE, Extent, listed, require


def axis_of(f, x):
    return f.pick(range(x.rank))


def cut(axis, text):
    return "whole, " * axis + text


def may_kink(f, *values):
    """A derivative jumps at a kink, so there it needs values that every engine agrees on."""
    return not f.in_gradient or all(value.is_whole for value in values)


def converted(f, x, element):
    require(x.is_whole or element in FLOATS)
    return x if x.element == element else f.let(f"cast<{element}>({x})", x, element=element)


def operand(f, element, shape, unlike=None):
    """An earlier value of this shape, or a new argument, which may come transposed or in another type."""
    earlier = [value for value in f.visible if value.shape == tuple(shape) and value != unlike]
    if earlier and f.chance(0.6):
        return converted(f, f.pick(earlier), element)
    given = f.pick(ELEMENTS) if f.chance(0.15) else element
    if len(shape) > 1 and f.chance(0.25):
        x = f.argument(given, shape[::-1])
        return converted(f, f.let(f"transpose({x})", x, shape=shape), element)
    return converted(f, f.argument(given, shape), element)


def broadcast_operand(f, element, x):
    """A value other than `x` that broadcasts to its shape."""
    shape = x.shape
    if shape and f.chance(0.5):
        shape = [ONE if f.chance(0.3) else extent for extent in shape[f.pick(range(len(shape))) :]]
    return operand(f, element, shape, unlike=x)


def indices(f, shape, bound, may_be_negative=True):
    return f.argument(f.pick(["int32_t", "int64_t"]), shape, bound=bound, may_be_negative=may_be_negative)


def combine(f, x, y):
    """`y` has the element type of `x`, and broadcasts to its shape."""
    if x.element == "bool":
        return f.let(f.pick([f"{x} && {y}", f"{x} || !{y}", f"{x} != {y}"]), x)
    whole = [f"{x} + {y}", f"{y} - {x}", f"{x} * {y}", f"{x} * {y} + {x}"]
    if may_kink(f, x, y):
        whole += [f.pick([f"maximum({x}, {y})", f"minimum({y}, {x})"])]
    if not x.is_float:
        whole += [f"{x} / {y}", f"mod({x}, {y})", f"{x} ^ {y}", f"{x} >> ({y} & 3)"]
    elif f.chance(0.15):
        return f.let(f"{x} / (square({y}) + 1)", x, is_whole=False)
    return f.let(f.pick(whole), x, is_whole=x.is_whole and y.is_whole)


def unary(f, x):
    if x.element == "bool":
        return f.let(f"!{x}", x)
    if x.is_float and f.chance(0.5):
        smooth = [f"tanh({x})", f"sigmoid({x})", f"sin({x})", f"sqrt({x} * {x} + 1)", f"log1p(square({x}))"]
        return f.let(f.pick(smooth), x, is_whole=False)
    kinked = [f"abs({x})", f"relu({x})", f"clip({x}, 1, 6)"] if may_kink(f, x) else []
    return f.let(f.pick([f"{x} * 2 + 1", f"square({x})", f"3 - {x}", *kinked]), x)


def binary(f, x):
    return combine(f, x, broadcast_operand(f, x.element, x))


def choose(f, x):
    tested, other = broadcast_operand(f, f.pick([x.element, *ELEMENTS]), x), broadcast_operand(f, x.element, x)
    require(tested.is_whole)
    mask = tested if tested.element == "bool" else f"{tested} > 1"
    return f.let(f"where({mask}, {x}, {other})", x, is_whole=x.is_whole and other.is_whole)


def cast(f, x):
    element = f.pick([each for each in (FLOATS if f.in_gradient else ELEMENTS) if each != x.element])
    if x.is_float and x.is_whole and element in INTEGERS:
        return f.let(f"cast<{element}>({x} * 2.75)", x, element=element)
    return converted(f, x, element)


def reduced(f, x, axes, keep, kinds):
    kind = f.pick(kinds)
    shape = [ONE if axis in axes else extent for axis, extent in enumerate(x.shape) if keep or axis not in axes]
    text = f"{kind}<{listed(axes)}>({x}{', keepdims' if keep else ''})"
    if kind in ("argmax", "argmin", "any", "all"):
        require(x.is_whole)
        return f.let(text, x, shape=shape, element="int64_t" if kind.startswith("arg") else "bool")
    if kind in ("mean", "variance", "logsumexp"):
        require(x.is_float)
        return f.let(text, x, shape=shape, is_whole=False)
    require(may_kink(f, x) if kind in ("max", "min") else kind == "sum" or x.element in INTEGERS)
    return f.let(text if x.is_float else f"cast<{x.element}>({text})", x, shape=shape)


def reduce(f, x):
    axes = sorted({axis_of(f, x) for _ in range(f.pick([1, 1, 3]))})
    kinds = ["sum"] * 4 + ["max", "min", "prod", "mean", "variance", "logsumexp", "argmax", "argmin", "any", "all"]
    return reduced(f, x, axes, f.chance(0.3), kinds)


def reduce_and_broadcast(f, x):
    return combine(f, x, reduced(f, x, [axis_of(f, x)], True, ["sum", "sum", "max", "mean"]))


def normalise(f, x):
    require(x.is_float)
    axis = axis_of(f, x)
    text = f.pick([f"softmax<{axis}>({x})", f"log_softmax<{axis}>({x})", f"layer_norm<{axis}>({x}, 0.5)"])
    for _ in range(4):
        f.spend(x.shape)
    return f.let(text, x, is_whole=False)


def transpose(f, x):
    order = f.random.sample(range(x.rank), x.rank)
    require(order != sorted(order))
    return f.let(f"transpose<{listed(order)}>({x})", x, shape=[x.shape[axis] for axis in order])


def reorder(f, x):
    axis = axis_of(f, x)
    return f.let(f.pick([f"flip<{axis}>({x})", f"roll<{axis}>({x}, {f.pick([1, -2, 19])})"]), x)


def random_range(f, x):
    """The cuts of a slice, and its shape."""
    axis, step = axis_of(f, x), f.pick([1, 1, 1, 2, 3, -1, -2])
    start, stop = f.pick([(1, 999999), (0, -1), (1, -1), (2, 18), (-5, 999999)])[:: 1 if step > 0 else -1]
    extent = x.shape[axis].map(lambda n: len(range(n)[start:stop:step]))
    require(any(extent.lengths))
    return cut(axis, f"range<{start}, {stop}, {step}>()"), x.shape_with(axis, extent)


def take_slice(f, x):
    if f.chance(0.2):
        axis = axis_of(f, x)
        return f.let(f"slice({x}, {cut(axis, f'at<{f.pick([0, -1])}>()')})", x, shape=x.shape_with(axis))
    cuts, shape = random_range(f, x)
    return f.let(f"slice({x}, {cuts})", x, shape=shape)


def update_slice(f, x):
    cuts, shape = random_range(f, x)
    # Values from elsewhere in the same tensor are what an update in place must not overwrite too soon.
    source = f.pick([x, f"flip({x})"])
    values = binary(f, f.let(f"slice({source}, {cuts})", x, shape=shape))
    f.may_stop_midway |= f.in_loop
    return f.let(f"update_slice({x}, {values}, {cuts})", x, is_whole=x.is_whole and values.is_whole)


def stencil(f, x):
    axis = axis_of(f, x)
    shape = x.shape_with(axis, x.shape[axis].map(lambda n: max(n - 2, 0)))
    require(any(shape[axis].lengths))
    left, right = (f.let(f"slice({x}, {cut(axis, side)})", x, shape=shape) for side in ("upto<-2>()", "from<2>()"))
    return combine(f, left, right)


def reshape(f, x):
    """Merges two axes, or swaps their extents, which moves no element to where a transpose would."""
    axis = f.pick(range(x.rank - 1))
    pair = f.pick([[(axis, axis + 1)], [(axis + 1,), (axis,)]])
    groups = [(each,) for each in range(axis)] + pair + [(each,) for each in range(axis + 2, x.rank)]
    shape = [x.shape[group[0]] * (x.shape[group[1]] if group[1:] else ONE) for group in groups]
    products = [" * ".join(f"extent<{each}>({x})" for each in group) for group in groups]
    given = [product for product, extent in zip(products, shape) if not extent.is_static]
    return f.let(f"reshape<{listed(shape)}>({listed([x, *given])})", x, shape=shape)


def join(f, x):
    if x.rank == 0 or f.chance(0.5):
        axis, parts = f.pick([x.rank, *range(x.rank)]), [x, *(binary(f, x) for _ in range(f.pick([1, 2, 3])))]
        kind, shape = "stack", (*x.shape[:axis], Extent.of(len(parts)), *x.shape[axis:])
    else:
        axis = axis_of(f, x)
        parts = f.random.sample([x, operand(f, x.element, x.shape_with(axis, f.pick(f.extents)))], 2)
        kind, shape = "concat", x.shape_with(axis, parts[0].shape[axis] + parts[1].shape[axis])
    return f.let(f"{kind}<{axis}>({listed(parts)})", x, shape=shape, is_whole=all(part.is_whole for part in parts))


def enlarge(f, x):
    axis = axis_of(f, x)
    if f.chance(0.3):
        repeats = [2 if each == axis else 1 for each in range(x.rank)]
        return f.let(f"tile<{listed(repeats)}>({x})", x, shape=x.shape_with(axis, x.shape[axis] * Extent.of(2)))
    mode, before, after = f.pick(["constant", "constant", "edge", "wrap"]), f.pick([0, 1, 5]), f.pick([1, 2])
    require(mode == "constant" or max(x.shape[axis].lengths) >= max(before, after))
    widths = listed(f"{before}, {after}" if each == axis else "0, 0" for each in range(x.rank))
    one = "true" if x.element == "bool" else 1
    text = f"pad<{widths}>({x}, {one})" if mode == "constant" else f"pad<PadMode::{mode}, {widths}>({x})"
    return f.let(text, x, shape=x.shape_with(axis, x.shape[axis] + Extent.of(before + after)))


def gather(f, x):
    axis = axis_of(f, x)
    if f.chance(0.3):
        at = indices(f, x.shape_with(axis, f.pick(f.extents)), x.shape[axis])
        return f.let(f"take_along_axis<{axis}>({x}, {at})", x, shape=at.shape)
    at = indices(f, f.random.sample(f.extents, f.pick([0, 1, 1, 1, 2])), x.shape[axis])
    return f.let(f"gather<{axis}>({x}, {at})", x, shape=x.shape_with(axis, *at.shape))


def scatter(f, x):
    require(x.element != "bool")
    axis = axis_of(f, x)
    at = indices(f, [f.pick(f.extents)], x.shape[axis])
    values = operand(f, x.element, x.shape_with(axis, *at.shape))
    f.may_stop_midway |= f.in_loop
    return f.let(f"scatter_add<{axis}>({x}, {at}, {values})", x, is_whole=x.is_whole and values.is_whole)


def segments(f, x):
    require(x.rank > 0 and x.is_float and may_kink(f, x))
    count = Extent.of(f.pick([1, 5, 9]))
    ids = indices(f, x.shape[:1], count, may_be_negative=False)
    return f.let(f"segment_sum<{count}>({x}, {ids})", x, shape=x.shape_with(0, count))


def product(f, x):
    require(x.rank > 0 and x.element != "bool")
    columns = f.pick([[], *([extent] for extent in f.extents * 2)])
    batch = x.shape[:-2] if columns and f.chance(0.5) else ()
    y = operand(f, x.element, [*batch, x.shape[-1], *columns])
    f.spend([*x.shape, *columns])
    return f.let(f"matmul({x}, {y})", x, shape=[*x.shape[:-1], *columns], is_whole=x.is_whole and y.is_whole)


def product_on_the_right(f, x):
    require(x.rank > 1 and x.element != "bool")
    rows = f.pick([[], *([extent] for extent in f.extents)])
    y = operand(f, x.element, [*rows, x.shape[-2]])
    f.spend([*x.shape, *rows])
    return f.let(f"matmul({y}, {x})", x, shape=x.shape_with(x.rank - 2, *rows), is_whole=x.is_whole and y.is_whole)


def windows(f, x):
    require(x.rank == 3 and x.is_float)
    size, stride, channels = Extent.of(f.pick([2, 3])), f.pick([1, 2]), f.pick(f.extents)
    shape = x.shape_with(1, x.shape[1].map(lambda n: -(-n // stride)))
    options = f".strides = {stride}, .padding = Padding::same"
    if may_kink(f, x) and f.chance(0.4):
        f.spend([*x.shape, size])
        return f.let(f"max_pool1d<{{.size = {size}, {options}}}>({x})", x, shape=shape)
    kernel = operand(f, x.element, [size, x.shape[2], channels])
    f.spend([*x.shape, size, channels])
    is_whole = x.is_whole and kernel.is_whole
    return f.let(f"conv1d<{{{options}}}>({x}, {kernel})", x, shape=[*shape[:2], channels], is_whole=is_whole)


def along_lines(f, x):
    axis, kind = axis_of(f, x), f.pick(["cumsum", "sort", "argsort"])
    require(kind == "cumsum" or x.is_whole)
    element = "int64_t" if kind == "argsort" else x.element
    return f.let(f"cast<{element}>({kind}<{axis}>({x}))", x, element=element)


# A step is listed more than once to be chosen more often.
OPERATIONS = [unary, unary, binary, binary, binary, choose, cast, cast, reduce, reduce, reduce_and_broadcast]
OPERATIONS += [
    reduce_and_broadcast,
    normalise,
    transpose,
    transpose,
    reorder,
    take_slice,
    update_slice,
    stencil,
    reshape,
]
OPERATIONS += [join, enlarge, gather, gather, scatter, segments, product, product, product_on_the_right, windows]
OPERATIONS += [along_lines]
