"""Small descriptions with two sides, each of which shows the attacker something else."""

_DOOR = """\
format 1
protocol "Door"
use crypto
verify unlinkable under {scenarios}
{declarations}
setup:
  new key, other_key : long-term
  start many badge(key)
  start many door(key, either(key, other_key))

role badge "Badge" (key):
  new pin
  send request: seal(key, "0", pin)

role door "Door" (key, favourite):
  receive request: sealed
  code = open(key, "0", sealed)
{steps}
"""


def door(*steps, declarations="", scenarios="no-leak"):
    return _DOOR.format(
        steps="\n".join(f"  {step}" for step in steps), declarations=declarations, scenarios=scenarios
    )


DOORS = {
    "silent": door("if key == favourite:", "  new ticket", "  send welcome: ticket"),
    "stops": door("send welcome: hash(code)")
    + """
role alarm "Alarm":
  new key
  receive request: sealed
  if sealed == "test":
    check armed: key == either(key, hash(key))
    send siren: hash(key)
""",
    "rejects": door("send welcome: hash(code)")
    + """
role alarm "Alarm":
  new key
  receive request: sealed
  if sealed == "test":
    receive word: either("a", "b")
    send siren: hash(key)
""",
    "constant": door('send mood: either("glad", "sad")'),
    "form": door(
        "new x, y",
        "send reply: either(Open(x), Shut(x, y))",
        declarations="message Open(x)\nmessage Shut(x, y)",
    ),
    "leak": door(
        "new salt",
        "send tag: salt, hmac(favourite, salt)",
        "send mark: hmac(key, code)",
        scenarios="late-leak",
    ),
    "lookup": door(
        "put guests[key] = code",
        "if read guests[favourite] as guest:",
        "  new ticket",
        "  send welcome: ticket",
        declarations="store guests",
    ),
    "channel": door(
        "send note on wire: either(code, favourite)",
        "send copy: hash(code)",
        declarations="channel wire: authentic",
    )
    + '\nrole log "Log":\n  receive note on wire: entry\n',
    "hidden": door(
        "new salt", "send tag: hmac(favourite, salt)", "secret code", scenarios="eavesdropper, no-leak"
    )
    + "\nverify code-secret under no-leak, late-leak\n",
}
LEMMAS = 'format = 1\n[property.code-secret]\nkind = "secrecy"\nlabel = "code"\ntitle = "Code secret"\n'


def door_suite(root, names=DOORS):
    files = {f"models/{name}.handshake": DOORS[name] for name in names} | {"lemmas/own.toml": LEMMAS}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root
