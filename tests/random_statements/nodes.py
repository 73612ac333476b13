"""What a random statement is made of: nodes, and the extents and parameters that each trial draws anew."""

import functools

import numpy as np


class Number:
    """An extent or a parameter, whose value `rule(trial)` is drawn once for each trial.

    No shape depends on one that is `free`, and no plan either if that is "value".
    """

    def __init__(self, rule, fixed=None, free=False):
        self.rule, self.fixed, self.free = rule, fixed, free


ONE = Number(lambda t: 1, 1)


class Trial:
    def __init__(self, rng, values, timing=False):
        self.rng, self.values, self.timing = rng, values, timing
        self.likeness = 0  # How often a twin's array or parameter is its original's.

    def again(self, rng):
        """The same shapes, with some other parameters."""
        change = rng.choice([0, 0, 0.3, 1])
        other = Trial(
            rng,
            {
                n: v
                for n, v in self.values.items()
                if not n.free or rng.random() >= (0.5 if n.free == "value" else change)
            },
        )
        other.likeness = rng.choice([self.likeness] * 3 + [0, 0.7, 1])
        return other

    def __call__(self, x):
        if isinstance(x, tuple):
            return tuple(map(self, x))
        if x not in self.values:
            self.values[x] = x.rule(self)
        return self.values[x]

    def choice(self, options):
        return options[0] if self.timing else self.rng.choice(options)


class Node:
    """`text` formats the operands and then the parameters; `value(*operand pairs, *parameters)` is the reference."""

    def __init__(self, kind, dims, dtype, text="", value=None, args=(), params=(), named=False, limit=None, **rest):
        self.kind, self.dims, self.dtype, self.text, self.value = kind, tuple(dims), np.dtype(dtype), text, value
        self.args, self.params, self.named, self.limit = (
            args,
            tuple(params),
            named,
            limit,
        )  # An index lies within `limit`.
        # Twins are of one `family`. `rising` marks offsets, `inner` is a shape between the operands and the result, and
        # `on` is the input that an output changes in place.
        self.family, self.rising, self.inner, self.on = (rest.get(k) for k in ("family", "rising", "inner", "on"))
        self.may_throw = rest.get("may_throw")  # Of the operands' pairs: whether NumPy could raise for their values.

    def count(self, test):
        """Among the nodes of the formula when it is spelled out."""
        walk = functools.cache(lambda n: test(n) + sum(map(walk, n.args)))
        return walk(self)


def axis_text(axes):
    return "axis<" + ", ".join(map(str, axes)) + ">"
