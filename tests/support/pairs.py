"""Small descriptions with `either`: some that a known test tells apart, and some whose sides are alike."""

from dataclasses import replace

from n32verify.protocol.problem import AttackKind
from n32verify.traces.text import read_trace


def pair(suite, body, scenario="no-leak", *weaknesses):
    """A semicolon separates steps."""
    text = f'protocol "Pair"\nuse crypto\nverify unlinkable under {scenario}\n{body}\n'.replace("; ", "\n  ")
    [problem] = suite.parse(text, "pair").problems
    return replace(problem, scenario=replace(problem.scenario, weaknesses=weaknesses))


def schedule(*moves):
    return read_trace(AttackKind.DISTINGUISHER, ["r#1 opens", *moves])


def compares(first, second):
    return f"attacker compares ({first}, {second})"


M1, M2, M3 = "r#1.m1", "r#1.m2", "r#1.m3"
XOR = "use xor\n"
GUESS = 'role r:; new k; send seal(k, "0", "a"); receive x; check c: x == either("a", "b"); send "ok"'
FEEDER = 'role f:; send "a"\n'

# Each with the moves that follow `r#1 opens`, and perhaps a scenario and a weakness.
DISTINGUISHABLE = {
    "strings": ('role r:; send either("a", "b")', [compares(M1, '"a"')]),
    "string or name": ('role r:; new n; send either(n, "a")', [compares(M1, '"a"')]),
    "repeated name": ("role r:; new a, b; send a; send either(a, b)", [compares(M1, M2)]),
    "public name": ("role r:; new public a; new b; send hash(either(a, b))", [compares(f"hash({M1})", M2)]),
    "constant of an equation": (
        "constant c, d\nfunction box(k, m)\ndestructor unbox(box(c, m)) = m\n"
        "role r:; new n; send box(n, n); send either(c, d)",
        [compares(M2, "c")],
    ),
    "tuple length": ("role r:; new a, b, c; send either((a, b), (a, b, c))", [f"attacker evaluates {M1}.3"]),
    "tuple nesting": (
        "role r:; new a, b, c; send either((a, (b, c)), (a, b, c))",
        [f"attacker evaluates {M1}.3"],
    ),
    "open": (
        'role r:; new k, other, n; send k; send seal(either(k, other), "0", n)',
        [f'attacker evaluates open({M1}, "0", {M2})'],
    ),
    "verify": (
        'role r:; new k, other; send pk(k); send sign(either(k, other), "m")',
        [f'attacker evaluates verify({M1}, "m", {M2})'],
    ),
    "destructor of the attacker's own term": (
        "function f(a, b)\ndestructor d(f(hash(a), b)) = b\n"
        "role r:; new a, b; send either(hash(a), b); send hash(f(a, b))",
        [f'attacker evaluates d(f({M1}, "x"))'],
    ),
    "destructor of a function that no role uses": (
        "function f(a, b)\ndestructor d(f(hash(a), b)) = b\nrole r:; new a, b; send either(hash(a), b)",
        [f'attacker evaluates d(f({M1}, "x"))'],
    ),
    "destructor that returns its key": (
        "function f(a, b)\ndestructor d(a, f(a, b)) = a\n"
        "role r:; new a, b, c; send a; send f(either(a, c), b)",
        [f"attacker evaluates d({M1}, {M2})"],
    ),
    "answer on one side": (GUESS, ['r#1 receives "a"', f"attacker evaluates {M2}"]),
    "send before a check": (
        'role r:; receive x; send either("a", "b"); check c: x == "c"; send x',
        ['r#1 receives "a"', compares(M1, '"a"')],
    ),
    "role's decryption": (
        'role r:; new k, j, n; send seal(k, "0", n); receive x; m = open(either(k, j), "0", x); send "ok"',
        [f"r#1 receives {M1}", f"attacker evaluates {M2}"],
    ),
    "unequal": (
        'role r:; receive x; check c: x != either("a", "b"); send "ok"',
        ['r#1 receives "a"', f"attacker evaluates {M1}"],
    ),
    "unequal constants": (
        'role r:; receive x; if either("a", "b") != "a":;   send "ok"; else:;   new n',
        ['r#1 receives "a"', f"attacker evaluates {M1}"],
    ),
    "else of a binding": (
        'role r:; new a, b; v = either((a, b), a); if (x, y) = v:;   new n; else:;   send "no"',
        [f"attacker evaluates {M1}"],
    ),
    "pattern over its own variable": (
        'role r:; receive x, hash(either(x, "a")); send "ok"',
        ['r#1 receives ("b", hash("b"))', f"attacker evaluates {M1}"],
    ),
    "neutral element": (
        "role r:; new x, n; receive Y; k = either(Y, g)^x; send n",
        ["r#1 receives %neutral", f"attacker evaluates {M1}"],
    ),
    "power on one side": (
        "role r:; new x, n; receive Y; k = either(Y^x, n); send n",
        ["r#1 receives %neutral", f"attacker evaluates {M1}"],
    ),
    "power in a claim": (
        "role r:; new x, n; receive Y; base = either(Y, g); begin seen(base^x); send n",
        ["r#1 receives %neutral", f"attacker evaluates {M1}"],
    ),
    "product of exponents": (
        "role r:; new public a, b; new c; send hash((g^a)^either(b, c))",
        [compares(f"hash(g^%product({M1}, {M2}))", M3)],
    ),
    "sum": (
        XOR + "role r:; new a, b, c; send a; send b; send xor(a, either(b, c))",
        [compares(f"xor({M1}, {M2})", M3)],
    ),
    "sum under a hash": (
        XOR + "role r:; new a, b, c; send hash(xor(a, b)); send hash(xor(either(b, c), a))",
        [compares(M1, M2)],
    ),
    "zero": (XOR + "role r:; new a, b; send xor(a, either(a, b))", [compares(M1, f"xor({M1}, {M1})")]),
    "sum in a check": (
        XOR + 'role r:; new a, b; send a; receive x; check c: xor(x, either(a, b)) == "t"; send "ok"',
        [f'r#1 receives xor({M1}, "t")', f"attacker evaluates {M2}"],
    ),
    "store entry": (
        'store s\nrole r:; put s["a"]; put s[either("b", "c")]; receive x; read s[x]; send "ok"',
        ['r#1 receives "b"', f"attacker evaluates {M1}"],
    ),
    "entry taken in vain": (
        'store s\nrole r:; new k; put s[k]; start thief(either(k, "b")); receive x; take s[k]; send "ok"\n'
        'role thief(k):; take s[k]; receive y; check c: y == "a"',
        ["thief#1 opens r#1", 'r#1 receives "a"', f"attacker evaluates {M1}"],
    ),
    "start": (
        "role r:; new a, b; start q(a); start many q(either(a, b))\nrole q(n):; send hash(n)",
        ["q#1 opens r#1", "q#2 opens r#1.s2", compares("q#1.m1", "q#2.m1")],
    ),
    "channel": (
        'channel c: confidential, authentic\nrole r:; send m on c: either("a", "b")\n'
        "role q:; receive m on c: x; send hash(x)",
        ["q#1 opens", compares("q#1.m1", 'hash("a")')],
    ),
    "early leak": (
        "role r:; new k : long-term; new other; send hash(either(k, other))",
        [compares(f"hash({M1})", M2)],
        "early-leak",
    ),
    "weakness": (
        "weakness factor(pk(key)) = key\nrole r:; new k, other; send pk(k); send hash(either(k, other))",
        [compares(f"hash(factor({M1}))", M2)],
        "no-leak",
        "factor",
    ),
    "forwarded message": (
        FEEDER + GUESS,
        ["f#1 opens", "r#1 receives f#1.m1", f"attacker evaluates {M2}"],
        "eavesdropper",
    ),
}

# Tamarin declines these.
WITH_RESTRICTIONS = {
    "key that is new on one side": (
        'store s\nrole r:; new a, b; start q(a); start q(either(a, b))\nrole q(n):; unique s[n]; send "ok"',
        ["q#1 opens r#1", "q#2 opens r#1.s2", "attacker evaluates q#2.m1"],
    ),
    "absent entry": (
        'store s\nrole r:; new a, b; put s[a]; absent s[either(a, b)]; send "ok"',
        [f"attacker evaluates {M1}"],
    ),
    "late leak": (
        'role r:; new k : long-term; send seal(k, "0", either("a", "b"))',
        [compares(f'open(r#1.l1, "0", {M1})', '"a"')],
        "late-leak",
    ),
    "leak by use of a part of an `either`": (
        'role r:; new a, b, n; (k, _) = either((a, n), (b, n)); send pk(k); send hmac(k, either("a", "b"))',
        [compares('hmac(r#1.l1.1, "a")', M2)],
        "quantum",
    ),
    "leak by use of what an `either` opens to": (
        'role r:; new a, b, n; k = open(n, "0", either(seal(n, "0", a), seal(n, "0", b))); send g^k; '
        'send hmac(k, either("a", "b"))',
        [compares('hmac(r#1.l1.1, "a")', M2)],
        "quantum",
    ),
    "entry that is gone on one side": (
        'store s : ticket-store\nrole r:; new a, b; put s[a] = "a"; put s[b] = "b"; take s[either(a, b)]',
        ["attacker evaluates r#1.l1"],
        "store-leak",
    ),
}

ALIKE = {
    "names": ("role r:; new a, b; send either(a, b)",),
    "sealed strings": ('role r:; new k; send seal(k, "0", either("a", "b"))',),
    "signature under an unknown key": ('role r:; new k, other; send sign(either(k, other), "m")',),
    "blinded identity": (
        "setup:; new k; send pk(k); start many r(pk(k)); start many q(k)\n"
        'role r(key):; new n; send encrypt(key, (either("a", "b"), n))\n'
        'role q(k):; receive x; (_, _) = decrypt(k, x); send "ok"',
    ),
    "check that nobody notices": ('role r:; receive x; send "ok"; check c: x == either("a", "b")',),
    "unequal": ('role r:; new k; receive x; check c: x != "a"; send seal(k, x, either("a", "b"))',),
    "else of a binding": (
        'role r:; new k; receive v; if (x, y) = v:;   send "yes"; else:;   send hmac(k, either("a", "b"))',
    ),
    "key from a share": ('role r:; new x, y; send hash(g^x); send seal((g^x)^y, "0", either("a", "b"))',),
    "masked string": (XOR + 'role r:; new k; send hash(xor(k, either("a", "b")))',),
    "store entries": (
        "store s\nrole r:; new public id; new a, b; put s[id] = either(a, b)\n"
        "role q:; receive id; take s[id] as v; send hash(v)",
    ),
    "channel": (
        'channel c: confidential, authentic\nrole r:; send m on c: either("a", "b")\n'
        'role q:; receive m on c: x; send "ok"',
    ),
    "guess of a masked secret": (
        XOR + 'role r:; new a; receive x; check c: hash(xor(a, "t")) == x; send either("a", "b")',
    ),
    "share of the attacker's": ('role r:; new x, k; receive Y; send hmac(k, (Y^x, either("a", "b")))',),
    "guess of a passive attacker": (GUESS, "eavesdropper"),
}
