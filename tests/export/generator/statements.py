"""What a module may hold, and what its `forward` may do.

`{v}` is a variable to assign, and `{p}`, `{q}` and `{r}` are any tensors. `{s}` and `{t}` are held
by the module, and `{w}` is any tensor that is written. What is written from is copied or computed,
since torch leaves a write from overlapping memory undefined.
"""

HOLDERS = {
    "self.{name}": (
        "self.{name} = nn.Buffer({value})",
        "self.{name} = nn.Buffer({value}, persistent=False)",
        "self.{name} = nn.Parameter({value}, requires_grad={is_float})",
        "self.{name} = {value}",
    ),
    "self.{name}[0]": ("self.{name} = [{value}]",),
    "self.{name}['key']": ("self.{name} = dict(key={value})",),
    "self.{name}.inner": ("self.{name} = nn.Module(); self.{name}.inner = nn.Buffer({value})",),
}
SHARED = ("{s}", "{s}.detach()", "{s}.t()", "{s}[1]", "{s}[..., 1]", "{s}[1:]", "{s}.view(-1)[2:6]")

VIEWS = (
    *("{p}", "{p}.clone()", "{p}.detach()", "{p}.t()", "{p}[0]", "{p}[-1]", "{p}[1:]", "{p}[:2]"),
    *("{p}[::2]", "{p}[..., 1:3]", "{p}[..., 2]", "{p}.squeeze()", "{p}.squeeze(0)", "{p}[None]"),
    *("{p}.view(-1)", "{p}.diagonal()", "{p}.chunk(2, -1)[1]", "{p}.unflatten(-1, (2, 2))"),
)
ELEMENTWISE = (
    *("{p} + {q}", "{p} - {q}", "{p} * {q}", "{p} * 0", "{p} * 1", "{p} + 0", "{p} / 4", "-{p}"),
    *("{p}.abs()", "{p}.relu()", "{p}.clamp(-1, 1)", "torch.maximum({p}, {q})", "{p}.sign()"),
    *("torch.where({p} > 0, {q}, {r})", "{p}.add({q}, alpha=2)", "{p}.nan_to_num(1, 2, -2)"),
    *("{p}.masked_fill({q} < 0, 3)", "{p}.double()", "{p}.float()", "{p}.isnan().to({q}.dtype)"),
    *("{p}.half().to({p}.dtype)", "({p} / 3).bfloat16().float()", "{p}.tanh()", "{p}.sigmoid()"),
    *("{p} * {q}.shape[0]", "{p} + 1 if {q}.shape[0] == 1 else {p} - 1", "torch.zeros_like({p})"),
    *("{p}.floor()", "{p} / {q}"),
)
REDUCTIONS = (
    *("{p}.sum()", "{p}.sum(0)", "{p}.sum(-1, keepdim=True)", "{p}.mean(0)", "{p}.amax(0)"),
    *("{p}.min()", "{p}.cumsum(0)", "{p}.softmax(0)", "{p}.softmax(-1)", "{p}.var(0)"),
    *("{p}.argmax(-1)", "({p} > 0).any(0).to({q}.dtype)", "{p}.sort(-1).values"),
    *("{p} @ {q}", "{p}.t() @ {q}", "F.linear({p}, {q}, {r})"),
    "F.layer_norm({p}.clamp(-1e4, 1e4), (4,))",  # eager torch's own squares would overflow
)
MOVES = (
    *("torch.cat([{p}, {q}])", "torch.stack([{p}, {q}])", "{p}.flip(0)", "{p}.roll(1, 0)"),
    *("{p}.repeat(2, 1)", "F.pad({p}, (1, -1))", "{p}[..., [3, 0, 0, 1]]", "{p}.tril()"),
    *(
        "{p}.index_put((torch.tensor([0]),), {q})",
        "{p}.slice_scatter({q}, 0, 1)",
        "{p}.diff(dim=0)",
    ),
    *("{p}.expand(3, -1).clone()", "F.max_pool1d({p}, 2)", "{p}.t().clone().flatten().clone()"),
)
WRITES = (
    *("{w}.copy_({p}.clone())", "{w}.add_({p}.clone())", "{w}.mul_(2)", "{w}.zero_()", "{w} += 1"),
    *("{w}.clamp_(-1, 1)", "{w}.data.sub_(1)", "{w}[0] = {p}.clone()", "{w}[..., 1:3] *= -1"),
    *("{w}[1:] = {w}[:-1].clone()", "{w}[..., :-1] = {w}[..., 1:].clone()"),
    "{w}[None][{w}[None] > 0] = 1",  # torch cannot trace a mask that has no dimensions
    *("{w}.copy_({w}.t().clone())", "{w}.copy_({w}.flip(0))", "{w}.copy_({w}.roll(1))"),
    *("{w}[..., [2, 0]] = {w}[..., :2].clone()", "{w}.index_fill_(-1, torch.tensor([1]), 2)"),
    *("{w}.index_copy_(0, torch.tensor([1]), {w}[:1].clone())", "{w}.add_({p}.sum(0))"),
    *("{w}.copy_({w} @ {p})", "{w}.add_({w}.sum())", "torch.neg({p}.clone(), out={w})"),
    "old = {s}.clone(); {s}.copy_({t}.clone()); {t}.copy_(old)",
    "{v} = {s}.clone(); {s}.copy_({p}.clone())",
)
ASSIGNMENTS = (
    *("{s} = {s} + {p}", "{s} = {p}.clone()", "{s}, {t} = {t}, {s}", "{s} = {s}.flip(0)"),
    *("{v}, {s} = {s}, {p} * 2", "{s}, {t} = {t}, {p}.clone()", "{s} = {s} + {p}.sum(0)"),
)
KINDS = (
    *[tuple(f"{{v}} = {e}" for e in kind) for kind in (VIEWS, ELEMENTWISE, REDUCTIONS, MOVES)],
    *(WRITES, WRITES, ASSIGNMENTS),
)
