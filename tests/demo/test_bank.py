"""The demo's own tests. To record them again, in triage/demo:

triage record --package triage.demo -o calls.csv.gz -- pytest ../../tests/demo
"""

import pytest

from triage.demo.bank import deposit, transfer, withdraw
from triage.demo.store import Store


@pytest.fixture
def store():
    store = Store()
    yield store
    store.close()


@pytest.mark.parametrize("amounts", [[5], [5, 7], [1, 2, 3]])
def test_deposits_add_up(store, amounts):
    for amount in amounts:
        deposit(store, "savings", amount)
    assert store.get("savings") == sum(amounts)


@pytest.mark.parametrize(("amount", "left"), [(4, 6), (10, 0), (11, 10), (99, 10)])
def test_transfer(store, amount, left):
    deposit(store, "savings", 10)
    assert transfer(store, "savings", "rent", amount) == (left < 10)
    assert (store.get("savings"), store.get("rent")) == (left, 10 - left)


def test_transfer_from_an_empty_account(store):
    assert not transfer(store, "savings", "rent", 1)


def test_withdraw(store):
    deposit(store, "savings", 10)
    assert withdraw(store, "savings", 3)


def test_withdraw_too_much(store):
    deposit(store, "savings", 10)
    assert not withdraw(store, "savings", 30)


def test_a_closed_store_is_not_read(store):
    store.close()
    with pytest.raises(RuntimeError):
        store.get("savings")


def test_a_change_needs_a_transaction(store):
    with pytest.raises(RuntimeError):
        store.put("savings", 1)
