"""Seeded Jinja templates. Most operands have the type that their place wants, and some do not."""

import json
import re

TEXTS = [
    *("", " ", "a", "b", "ab", "aXa", "A b", " a  b ", "\n", "a\r\nb\n\nc", "a,b,,c", "user", "1"),
    *("-12", " 2.50 ", "1e3", "role", "content", "it's", "\"q\" 'r'", "\\", "<&>", "x-y (z)"),
    *(
        "\u00df",
        "\u0391\u03a3 \u03a3",
        "\u01c6x",
        "\u0130",
        "\u00a0\u2028",
        "\x00\x7f",
        "\U0001f642",
    ),
]
_LEAVES = {
    "S": ["s", "t", "eos_token", "m.content", "m['role']", "ns.text", "messages[-1].content"],
    "I": ["0", "1", "2", "3", "-1", "-2", "7", "i", "ns.count", "true", "9223372036854775807"],
    "F": ["0.5", "-0.0", "1e16", "1.5e-7", "0.1", "100.0", "123456789.125"],
    "B": ["true", "false", "add_generation_prompt"],
    "L": ["[]", "xs", "[3, 1, 2]", "['b', 'A', 'a']", "(1, 'a')", "range(3)"],
    "M": ["messages", "messages[1:]"],
    "D": ["{}", "m", "{'b': 1, 'a': [2], 'items': none}", "{1: 'x', 2.5: {}}"],
    "A": ["none", "absent", "m.absent", "tools"],
}
# A capital in angle brackets is an operand: a string, an integer, a float, a boolean, a list,
# messages, a dict, or anything. A statement's P is a program. [[x¦y]] is a choice.
# `[x, s][0]` is x, but no constant: jinja2 treats a wrong type differently when it folds those.
_FORMS = {
    "S": """
        <S> + <S> ; <A> ~ <A> ; <S> * <I> ; <S>[<I>] ; [<S>, s][0][ [[<I>:¦:<I>¦<I>:<I>:<I>]] ]
        <S>.[[strip¦lstrip¦rstrip]]([[¦<S>]]) ; <S>.[[lower¦upper¦title¦capitalize]]()
        <S>.replace(<S>, <S>[[¦, <I>]]) ; <S>.[[removeprefix¦removesuffix]](<S>) ; <S>.join(<L>)
        <A>|[[trim¦lower¦upper¦title¦capitalize¦string¦tojson]] ; <S>|trim(<S>) ; <S>|reverse
        <A>|replace(<A>, <A>[[¦, <I>]]) ; <L>|join([[¦<A>]]) ; <M>|join(<S>, attribute=<S>)
        <A>|tojson([[indent=2¦indent=<S>¦indent=0¦sort_keys=true¦true¦separators=(',', ':')]])
        <S>|indent([[¦2¦<S>¦1, true¦blank=true]]) ; '%s:%d%%' % (<A>, <I>) ; '<%s>'|format(<A>)
        '{}{{{}}}'.format(<A>, <A>) ; '{1}{k}'.format(0, <A>, k=<A>) ; f(<A>[[¦, <A>¦, y=<A>]])
        strftime_now('[[%Y-%m-%d¦%B %-d, %Y¦%a %H:%M:%S.%f%z%Z %%z¦]]') ; <S>|[[first¦last]]""",
    "I": """
        <I> [[+¦-¦*¦//¦%]] <I> ; <I> ** [[0¦2¦3]] ; -<I> ; +<I> ; <I>|abs ; <A>|int[[¦(5)]]
        <L>|[[length¦sum]] ; <S>|length ; <D>|count ; <L>.[[count¦index]](<A>) ; <S>.count(<S>)
        <S>.[[find¦rfind¦index]](<S>[[¦, <I>¦, <I>, <I>]])
        loop.[[index¦index0¦revindex¦length]]""",
    "F": "<I> / <I> ; <F> [[+¦-¦*¦/]] [[<F>¦<I>]] ; <A>|float ; -<F> ; <F>|abs",
    "B": """
        <A> [[==¦!=]] <A> ; <I> [[<¦<=¦>¦>=]] [[<I>¦<F>]] ; <S> [[<¦>=]] <S> ; <L> [[<¦<=¦==]] <L>
        <I> < <I> <= <I> ; <S> [[in¦not in]] [[<S>¦<D>]] ; <A> in <L> ; not <A> ; <D> == <D>
        <A> is [[¦not ]][[defined¦undefined¦none¦string¦number¦integer¦float¦boolean¦true¦false]]
        <A> is [[mapping¦iterable¦sequence¦callable¦sameas true¦sameas none]] ; loop.[[first¦last]]
        <I> is [[odd¦even¦divisibleby(<I>)¦gt(<I>)¦le(<I>)¦in(<L>)]]
        <A>.[[strip¦pop¦get]] is defined
        <S>.[[startswith¦endswith]]([[<S>¦(<S>, <S>)]]) ; <S>.is[[digit¦alpha¦alnum¦space]]()""",
    "L": """
        [<A>, <A>] ; (<A>,) ; [<S>, <S>, <S>] ; <L> + <L> ; <L> * [[0¦2]]
        [<L>, s][0][ [[<I>:<I>¦::<I>]] ]
        <S>.[[split¦rsplit]]([[¦<S>¦<S>, <I>¦none, <I>]]) ; <S>.splitlines([[¦true]]) ; <A>|list
        <S>.[[partition¦rpartition]](<S>) ; <D>.[[keys¦values¦items]]()[[¦|list]] ; <D>|items|list
        <L>|[[reverse¦unique¦select]][[¦|list¦|list]]
        <L>|[[reject('string')¦select('ne', <A>)¦map('upper')]]|list
        <L>|sort([[¦true¦case_sensitive=true]]) ; <D>|dictsort([[¦reverse=true¦by='value']])
        <M>|map(attribute=[['role'¦'content.0'¦'x', default=<A>]])|list
        range(<I>, <I>, <I>)|list""",
    "M": """
        <M>|[[selectattr¦rejectattr]]([['content'¦'role', 'eq', <S>¦'x', 'defined']])[[¦|list]]
        <M>|sort(attribute='role') ; <M>|unique(attribute='role')|list ; <M> + [<D>]
        [<M>, s][0][::-1]""",
    "D": """
        {[<S>, s][0]: <A>, [<A>, s][0]: <A>} ; dict([[¦<D>, ]]k=<A>)
        <M>[<I>] ; <M>|[[first¦last]] ; <D>.copy()""",
    "A": """
        <A> [[and¦or]] <A> ; <A> if <A>[[¦ else <A>]] ; <A>|default(<A>[[¦, true]]) ; <L>[<I>]
        <D>[<A>] ; <D>.get(<S>[[¦, <A>]]) ; <L>|[[first¦last¦min¦max]] ; <A>.role ; <A>[<A>]
        loop.[[previtem¦nextitem¦cycle(<A>, <A>)]]""",
    "P": """
        {{ <A> }} ; {{- <A> -}} ; {{ <S> }} ; {{ <L> }} ; {{ <B> }} ; <P> <P> ; <P><P><P>
        {% set s = <S> %}<P> ; {% set i, t = <I>, <S> %}<P> ; {% set [[tools¦xs]] = <L> %}<P>
        {% set ns.text = ns.text + <S> %} ; {% set ns.count = <I> %}<P>
        {{ s }}{{ t }}{{ ns.text }}
        {% if <A> %}<P>[[¦{% elif <B> %}<P>]][[¦{% else %}<P>]]{% endif %}
        {% for [[m in <M>¦s in <L>¦t, i in <D>|items]][[¦ if <B>]] %}<P>{% endfor %}
        {% for s in <L> %}<P>{% else %}<P>{% endfor %}
        {% for m in <M> %}<P>{% if <B> %}{% [[break¦continue]] %}{% endif %}<P>{% endfor %}
        {% set t[[¦ | upper]] %}<P>{% endset %}<P> ; {% filter trim | title %}<P>{% endfilter %}
        {% with s = <S>, t = s %}<P>{% endwith %}<P> ; {% generation %}<P>{% endgeneration %}<P>
        {% macro g(s, i=<I>) %}<P>{% endmacro %}<P>{{ g([[¦<S>¦<S>, <I>¦i=<I>]]) }}""",
}
_START = (
    "{% set s, t, i, xs, m = ' Ab c', 'b', 2, [1, 'a', none], messages[0] %}"
    "{% set ns = namespace(text='', count=0) %}"
    "{% macro f(x, y=i) %}({{ x }}{{ y }}{{ s }}){% endmacro %}"
)


def _expand(chance, kind, depth):
    if kind == "A" or (kind != "P" and chance.random() < 0.03):
        kind = chance.choice("SSIFBLMDA")
    if kind == "P" and depth <= 0:
        return f"{{{{ {_expand(chance, 'A', 1)} }}}}"
    if kind != "P" and (depth <= 0 or chance.random() < 0.25):
        if kind == "S" and chance.random() < 0.6:
            return json.dumps(chance.choice(TEXTS), ensure_ascii=False)
        return f"({chance.choice(_LEAVES[kind])})"

    def operand(found):
        is_statement = kind == "P" and found[1] != "P"
        return _expand(chance, found[1], chance.randrange(1, 3) if is_statement else depth - 1)

    form = chance.choice(re.split(r" ; |\n +", _FORMS[kind].strip()))
    form = re.sub(r"\[\[(.*?)\]\]", lambda found: chance.choice(found[1].split("¦")), form)
    text = re.sub(r"<([A-Z])>", operand, form)
    return text if kind == "P" else f"({text})"


def random_template(chance):
    program = _expand(chance, "P", chance.randrange(1, 4))
    if chance.random() < 0.5:
        program = f"{{% for m in messages %}}{program}{{% endfor %}}"
    return _START + program
