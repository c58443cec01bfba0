"""A random function while it is written: its values, its C++ text, and the shapes that it is called on."""

import math
import operator
import random
from contextlib import contextmanager
from dataclasses import dataclass, replace

FLOATS = ["float", "double", "half", "bfloat16"]
INTEGERS = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
ELEMENTS = [*FLOATS, *INTEGERS, "bool"]

# Empty, short rows, and each side of every vector width, unrolled width, tile, panel and block of a sum.
SHORT = [0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 11, 12, 15, 16, 17]
MEDIUM = [21, 23, 24, 25, 31, 32, 33, 47, 48, 49, 63, 64, 65, 95, 97, 127, 128, 129, 143, 145]
LONG = [255, 256, 257, 383, 513, 1023, 1025, 2049, 4097, 10007, 40001, 131075]
STATIC = [1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 16, 17, 31, 33, 64, 130]

CANDIDATES = 600  # sets of extents, of which those that prove cheap enough become the cases
SMALL_CASES, SMALL_WORK = 150, 30_000  # work counts the elements that the reference evaluator computes
LARGE_CASES, LARGE_WORK = 3, 2_000_000  # enough for threads to share a kernel


class Unsuitable(Exception):
    """A step does not apply to the value that it was given."""


def require(condition):
    if not condition:
        raise Unsuitable


@dataclass(frozen=True)
class Extent:
    """The length of an axis in each candidate case, which spares reasoning about formulas."""

    lengths: tuple[int, ...]
    is_static: bool

    @staticmethod
    def of(length):
        return Extent((length,) * CANDIDATES, True)

    def map(self, function, *others):
        lengths = tuple(map(function, self.lengths, *(other.lengths for other in others)))
        return Extent(lengths, all(extent.is_static for extent in (self, *others)))

    def __add__(self, other):
        return self.map(operator.add, other)

    def __mul__(self, other):
        return self.map(operator.mul, other)

    def __str__(self):
        return str(self.lengths[0]) if self.is_static else "dyn"


ONE = Extent.of(1)


def size_of(shape):
    return math.prod(shape, start=ONE)


def listed(items):
    return ", ".join(map(str, items))


@dataclass(frozen=True)
class Value:
    """`is_whole` says that it holds whole numbers, on which every engine agrees exactly. Only such a value may be
    compared or truncated, since there the last bit could change everything."""

    name: str
    element: str
    shape: tuple[Extent, ...]
    is_whole: bool = True

    @property
    def rank(self):
        return len(self.shape)

    @property
    def is_float(self):
        return self.element in FLOATS

    def shape_with(self, axis, *extents):
        return (*self.shape[:axis], *extents, *self.shape[axis + 1 :])

    def __str__(self):
        return self.name


@dataclass(frozen=True)
class Parameter:
    """An argument or a destination. An argument of indices has the extent that they point into."""

    value: Value
    holder: str
    bound: Extent | None = None
    may_be_negative: bool = True

    def type(self, qualifier=""):
        element = self.value.element if self.holder == "Variable" else qualifier + self.value.element
        return f"{self.holder}<{listed([element, *self.value.shape])}>"


class Function:
    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random(seed)
        self.choose_extents()
        self.strided_share = self.random.choice([0, 0, 0.3, 0.8])
        self.arguments, self.destinations = [], []
        self.lines = []
        self.visible = []  # the values that the next line may use
        self.work = []  # for each line, its number of elements in each candidate case
        self.names = 0
        self.depth = 0
        self.iterations = ONE  # how often the next line runs
        self.in_loop = self.in_gradient = self.must_stay_whole = False
        self.may_stop_midway = False  # it has a loop that updates a part of a tensor

    def choose_extents(self):
        static_share = self.pick([0, 0, 0.3, 0.6, 1])
        self.extents = [self._new_extent(self.chance(static_share)) for _ in range(3)]

    def _new_extent(self, is_static):
        if is_static:
            return Extent.of(self.pick(STATIC))
        return Extent(tuple(self.pick(self.pick([SHORT, SHORT, MEDIUM, LONG])) for _ in range(CANDIDATES)), False)

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, options):
        require(options)
        return self.random.choice(options)

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def holder(self, shape):
        return "StridedView" if shape and self.chance(self.strided_share) else "View"

    def argument(self, element, shape, **indices):
        require(len(self.arguments) < 6)
        value = Value(self.name("a"), element, tuple(shape))
        self.arguments.append(Parameter(value, self.holder(shape), **indices))
        self.spend(shape)
        return value

    def spend(self, shape):
        # An empty axis still leaves loops over the others.
        self.work.append(size_of(extent.map(lambda n: max(n, 1)) for extent in (*shape, self.iterations)))

    def write(self, line):
        self.lines.append("  " * (self.depth + 1) + line)

    def declare(self, element, shape, is_whole):
        is_whole = is_whole or element not in FLOATS
        require(len(shape) <= 4 and (is_whole or not self.must_stay_whole))
        self.spend(shape)
        self.visible.append(Value(self.name("v"), element, tuple(shape), is_whole))
        return self.visible[-1]

    def let(self, text, like, **changes):
        """Names the value of an expression, which is `like` another but for some changes."""
        like = replace(like, **changes)
        value = self.declare(like.element, like.shape, like.is_whole)
        self.write(f"const auto {value} = {text};")
        return value

    @contextmanager
    def body(self, **settings):
        """Gathers the lines of a lambda in the list that it yields."""
        require(self.depth < 2)
        settings |= {"lines": [], "visible": list(self.visible), "depth": self.depth + 1}
        outer = {name: getattr(self, name) for name in settings}
        vars(self).update(settings)
        yield self.lines
        vars(self).update(outer)

    def lambda_text(self, parameters, lines, result):
        indent = "  " * (self.depth + 1)
        head = f"[&]({listed(f'[[maybe_unused]] auto {name}' for name in parameters)}) {{"
        return "\n".join([head, *lines, f"{indent}  return {result};", indent + "}"])

    def attempt(self, step, *operands):
        """The result of a step, or None if it is unsuitable, and then it leaves no trace."""
        before = dict(vars(self))
        lengths = [(field, len(field)) for field in before.values() if isinstance(field, list)]
        try:
            return step(self, *operands)
        except Unsuitable:
            vars(self).update(before)
            for field, length in lengths:
                del field[length:]
            return None

    def cases(self):
        """The positions of the candidates to run. Static extents repeat, but their values and layouts will differ."""
        work = [sum(each) for each in zip(*(extent.lengths for extent in self.work))]
        affordable = sorted((case for case in range(CANDIDATES) if work[case] <= LARGE_WORK), key=work.__getitem__)
        small = [case for case in range(CANDIDATES) if work[case] <= SMALL_WORK][:SMALL_CASES]
        return (small or affordable[:10]) + affordable[-LARGE_CASES:]

    def cases_text(self):
        """A line for each case: whether a failure may stop midway; for each argument its extents, whether it holds
        indices, and their range; and the extents of each destination."""
        lines = []
        for case in self.cases():
            numbers = [int(self.may_stop_midway)]
            for argument in self.arguments:
                end = argument.bound.lengths[case] if argument.bound else 0
                numbers += [extent.lengths[case] for extent in argument.value.shape]
                numbers += [int(argument.bound is not None), -end if argument.may_be_negative else 0, end]
            numbers += [extent.lengths[case] for each in self.destinations for extent in each.value.shape]
            lines.append(" ".join(map(str, numbers)) + "\n")
        return "".join(lines)

    def source(self):
        takes_workspace = all(each.holder == "View" for each in self.destinations) or self.seed % 4 == 0
        return "\n".join(
            [
                f"constexpr auto function_{self.seed} = []({listed(f'auto {each.value}' for each in self.arguments)}) {{",
                *self.lines,
                f"  return std::tuple{{{listed(each.value for each in self.destinations)}}};",
                "};",
                f"const bool enrolled_{self.seed} = enrol<{str(takes_workspace).lower()}>(",
                f"    {self.seed}, function_{self.seed},",
                f"    Tensors<{listed(each.type('const ') for each in self.arguments)}>{{}},",
                f"    Tensors<{listed(each.type() for each in self.destinations)}>{{}});\n",
            ]
        )
