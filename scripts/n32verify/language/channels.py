"""Secure channels, as stores: a `send` puts a message, and a `receive` takes it.

Each label has a store of its own. A store that leaks is a channel that the attacker can read, and a role of
the attacker's puts messages where it can write.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from n32verify.errors import suggestion
from n32verify.language.scope import Scope
from n32verify.language.stores import NO_VALUE, Stores, Ways, unused
from n32verify.language.syntax import Node
from n32verify.protocol import steps
from n32verify.protocol.model import Channel, Protocol, Role, Store
from n32verify.protocol.steps import Bind, Equal, Pattern, Shape
from n32verify.protocol.terms import TUPLE, App, Term, Var

QUALITIES = ("confidential", "authentic", "bound")


def declared_channel(node: Node) -> Channel:
    for word in node[1]:
        if word.value not in QUALITIES:
            raise word.error(f"a channel cannot be `{word.value}`", suggestion(word.value, QUALITIES))
    confidential, authentic, bound = (any(word.value == each for word in node[1]) for each in QUALITIES)
    return Channel(name=node[0].value, is_confidential=confidential, is_authentic=authentic, is_bound=bound)


class Connections:
    """One role's use of the channels. On a bound one, all its messages carry the id of one connection."""

    def __init__(self, channels: Mapping[str, Channel], stores: Stores, scope: Scope) -> None:
        self._channels, self._stores, self._scope = channels, stores, scope
        self._opened: set[str] = set()

    def send(self, node: Node) -> Ways:
        channel, store, address = self._route(node)
        key: Term = self._scope.term(address) if address else NO_VALUE
        way: list[steps.Step] = []
        if channel.is_bound:
            name, is_new = self._connection(channel)
            way += [steps.New(name=f"new {name}", variable=name, public=True, is_implied=True)] * is_new
            key = App(TUPLE, (key, Var(name)))
        return [[*way, steps.Put(name="", store=store, key=key, value=self._scope.term(node[2]))]]

    def receive(self, node: Node) -> Ways:
        channel, store, address = self._route(node)
        key: Pattern = self._scope.pattern(address) if address else self._scope.wildcard()
        if channel.is_bound:
            name, is_new = self._connection(channel)
            key = Shape(TUPLE, (key, Bind(name) if is_new else Equal(Var(name))))
        return [[steps.Take(name="", store=store, key=key, value=self._scope.pattern(node[2]))]]

    def _route(self, node: Node) -> tuple[Channel, str, Node | None]:
        name, address = node[1][0], node[1].parts[1]
        if (channel := self._channels.get(name.value)) is None:
            otherwise = f"declare it: `channel {name.value}: confidential, authentic`"
            raise name.error(
                f"unknown channel `{name.value}`", suggestion(name.value, self._channels, otherwise)
            )
        return channel, self._stores.implied(channel.name, node[0].value, channel), address

    def _connection(self, channel: Channel) -> tuple[str, bool]:
        is_new = channel.name not in self._opened
        self._opened.add(channel.name)
        return f"_{channel.name}_connection", is_new


def with_writers(protocol: Protocol, channels: Collection[str], read: Collection[str] = ()) -> Protocol:
    """With a role through which the attacker sends on each of these, under any address."""
    taken, writers = {role.name for role in protocol.roles}, []
    for store in (each for each in protocol.stores if each.channel and each.channel.name in channels):
        text = f"the attacker writes to {store.name}"
        parts = Shape(TUPLE, (Bind("_address"), Bind("_message")))
        script = (
            steps.Receive(name="receive", pattern=parts, text=text, is_implied=True),
            steps.Put(
                name=f"put {store.name}",
                store=store.name,
                key=Var("_address"),
                value=Var("_message"),
                text=text,
                is_implied=True,
            ),
        )
        name = unused(f"write_{store.name}", taken)
        writers.append(Role(name=name, steps=script, is_setup=True, is_attackers=True))
    if not writers:
        return protocol
    written = replace(protocol, roles=(*protocol.roles, *writers))
    for channel in protocol.channels:
        if (
            channel.name in channels
            and channel.name not in read
            and channel.is_bound
            and channel.is_confidential
        ):
            written = _with_own_connections(written, channel)
    return written


def _with_own_connections(protocol: Protocol, channel: Channel) -> Protocol:
    """The attacker opens connections of its own. What is sent on those goes to a store that leaks."""
    taken, stores = {role.name for role in protocol.roles}, {store.name for store in protocol.stores}
    overheard = Store(
        name=unused(f"{channel.name}_own", stores), channel=replace(channel, is_confidential=False)
    )
    connection, text = Var("_connection"), f"the attacker's own connection on {channel.name}"
    opening: list[steps.Step] = [steps.New(name="new _connection", variable=connection.name, public=True)]
    scripts: dict[tuple[str, tuple[str, ...]], list[steps.Step]] = {}
    sends = {step.store: step.name for _, step in protocol.steps(steps.Put) if not step.is_implied}
    for store in (each.name for each in protocol.stores if each.channel == channel and each.name in sends):
        name, key = unused(f"read_{store}", taken), Shape(TUPLE, (Bind("_address"), Equal(connection)))
        opening.append(steps.Start(name=f"start {name}", role=name, args=(connection,), many=True))
        scripts[name, (connection.name,)] = [
            steps.Take(name=f"take {store}", store=store, key=key, value=Bind("_message")),
            steps.Put(name=sends[store], store=overheard.name, key=Var("_address"), value=Var("_message")),
        ]
    scripts[unused(f"open_{channel.name}", taken), ()] = opening
    roles = (
        Role(
            name=name,
            parameters=parameters,
            steps=tuple(replace(step, text=text, is_implied=True) for step in script),
            is_setup=True,
            is_attackers=True,
        )
        for (name, parameters), script in scripts.items()
    )
    return replace(protocol, roles=(*protocol.roles, *roles), stores=(*protocol.stores, overheard))
