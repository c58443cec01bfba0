"""Writes the random function of a seed: a chain of operations, control flow and gradients."""

from dataclasses import replace

from function import ELEMENTS, Extent, Function, Parameter, require
from operations import OPERATIONS, binary, combine, converted, cut, gather, indices, operand, scatter, update_slice


def chain(f, x, steps, accepts=lambda _: True):
    """Takes some steps from `x`, with a result that `accepts` agrees to."""

    def take(f):
        value = x
        for _ in range(steps):
            value = f.pick(STEPS)(f, value)
        require(accepts(value))
        return value

    return next(filter(None, (f.attempt(take) for _ in range(100))), x)


def alike(x):
    return lambda value: (value.element, value.shape) == (x.element, x.shape)


def next_state(f, state):
    """Floats are kept small, so that they neither overflow nor stop being whole."""
    value = chain(f, state, f.pick([1, 2]), alike(state))
    if not state.is_float:
        return value
    return f.let(f"clip({value}, -9, 9)" if state.is_whole else f"tanh({value})", value, is_whole=state.is_whole)


def loop_body(f, x, iterations):
    """The state of a loop that starts as `x`, and the context in which to write its body."""
    is_whole = not x.is_float or (x.is_whole and f.chance(0.7))
    state = replace(x, name=f.name("state"), is_whole=is_whole)
    must_stay_whole = f.must_stay_whole or (is_whole and x.is_float)
    return state, f.body(in_loop=True, iterations=f.iterations * iterations, must_stay_whole=must_stay_whole)


def branch(f, x):
    condition = f.argument("bool", [])
    results, lambdas = [], []
    for steps in f.random.sample([0, 1, 2], 2):
        with f.body() as lines:
            results.append(chain(f, x, steps, alike(x)))
        lambdas.append(f.lambda_text([], lines, results[-1]))
    return f.let(f"cond({condition}, {', '.join(lambdas)})", x, is_whole=all(each.is_whole for each in results))


def repeat(f, x):
    iterations = Extent.of(f.pick([0, 1, 2, 3, 3, 4]))
    state, body = loop_body(f, x, iterations)
    with body as lines:
        result = next_state(f, state)
    if f.in_gradient or f.chance(0.6):
        return f.let(
            f"for_range({iterations}, {x}, {f.lambda_text([f.name('iteration'), state], lines, result)})", state
        )
    both = f.name("both")
    lines.insert(0, f"{'  ' * (f.depth + 2)}const auto {state} = {both}.second;")
    step = f.lambda_text([both], lines, f"std::pair{{{both}.first + 1, {result}}}")
    return f.let(
        f"while_loop([](auto s) {{ return s.first < {iterations}; }}, {step}, std::pair{{0, {x}}}).second", state
    )


def update_rows(f, x):
    """A loop in which each row is made from another, which may happen in place."""
    axis, iteration = f.pick(range(x.rank)), f.name("iteration")
    state, body = loop_body(f, x, x.shape[axis])
    with body as lines:
        other = f.pick([f"{iteration} / 2", f"-1 - {iteration}"])
        row = next_state(f, f.let(f"slice({state}, {cut(axis, f'at({other})')})", state, shape=x.shape_with(axis)))
        result = f.let(f"update_slice({state}, {row}, {cut(axis, f'at({iteration})')})", state)
    f.may_stop_midway = True
    return f.let(f"for_range(extent<{axis}>({x}), {x}, {f.lambda_text([iteration, state], lines, result)})", state)


def scan(f, x):
    require(x.rank > 0)
    start = operand(f, x.element, x.shape[1:])
    state, body = loop_body(f, replace(start, is_whole=start.is_whole and x.is_whole), x.shape[0])
    row = replace(x, name=f.name("row"), shape=x.shape[1:])
    with body as lines:
        result = next_state(f, combine(f, state, row))
        y = f.pick([result, state])
    text = f"scan({f.lambda_text([state, row], lines, f'std::pair{{{result}, {y}}}')}, {start}, {x})"
    return f.let(f"{text}.second", state, shape=x.shape) if f.chance(0.7) else f.let(f"{text}.first", state)


def map_rows(f, x):
    require(x.rank > 1)
    row = replace(x, name=f.name("row"), shape=x.shape[1:])
    with f.body(in_loop=True, iterations=f.iterations * x.shape[0]) as lines:
        y = chain(f, row, f.pick([1, 2]))
    return f.let(f"map_fn({f.lambda_text([row], lines, y)}, {x})", y, shape=[x.shape[0], *y.shape])


def gradient(f, x):
    require(x.is_float and not f.in_gradient)
    point = replace(x, name=f.name("point"))
    with f.body(in_gradient=True, iterations=f.iterations * Extent.of(3)) as lines:
        y = chain(f, point, f.pick([1, 2, 3]), lambda value: value.is_float)
        y = f.let(f"sum({y} * {operand(f, y.element, y.shape)})", y, shape=[])
    return f.let(f"grad({f.lambda_text([point], lines, y)})({x})", x, is_whole=False)


STEPS = [*OPERATIONS * 2, branch, repeat, update_rows, scan, map_rows, *[gradient] * 8]
# Each seed in turn is sure to have one of these, so that a short run has them all.
FEATURED = list(dict.fromkeys(STEPS))


def new_value_for(f, x, y):
    """Something to write over the argument `x`, with a share of `y` if that fits, and often with an index to fail."""
    if y.shape == x.shape and y is not x and f.chance(0.5):
        return combine(f, x, converted(f, y, x.element))
    step = f.pick([binary, update_slice, scatter, scatter, gather, gather])
    if step is not gather:
        return step(f, x)
    table = f.argument(x.element, [f.pick(f.extents)])
    return combine(f, x, f.let(f"gather({table}, {indices(f, x.shape, table.shape[0])})", x))


def write_body(f):
    element = f.pick(["float"] * 10 + ["double"] * 3 + ELEMENTS)
    x = f.argument(element, [f.pick(f.extents) for _ in range(f.pick([1, 2, 2, 2, 3]))])
    variable = x if f.chance(0.15) else None
    if variable:
        f.arguments[0] = Parameter(variable, "Variable")
        x = f.let(f"{variable}.read()", x)
    else:
        f.visible.append(x)
    before = chain(f, x, f.pick([0, 1, 2]))
    featured = FEATURED[f.seed % len(FEATURED)](f, before)
    results = [chain(f, featured, f.pick([0, 1, 2]))]
    if f.chance(0.3):
        results.append(f.pick([x, before, featured]))
    if variable:
        f.write(f"{variable}.assign({new_value_for(f, x, results[0])});")
    elif f.chance(0.6):
        results.insert(f.pick([0, 1]), new_value_for(f, x, results[0]))
    f.destinations = [Parameter(result, f.holder(result.shape)) for result in results]
    require(f.cases())
    return f


def generate(seed):
    f = Function(seed)
    while not f.attempt(write_body):
        f.choose_extents()
    return f
