"""Accounts in a store. One of these functions has a bug, which its test does not notice."""

from triage.demo.store import Store


def deposit(store: Store, account: str, amount: int) -> None:
    store.begin()
    store.put(account, store.get(account) + amount)
    store.commit()


def transfer(store: Store, source: str, target: str, amount: int) -> bool:
    store.begin()
    store.put(target, store.get(target) + amount)
    if store.get(source) < amount:
        store.rollback()
        return False
    store.put(source, store.get(source) - amount)
    store.commit()
    return True


def withdraw(store: Store, account: str, amount: int) -> bool:
    store.begin()
    if store.get(account) < amount:
        return False
    store.put(account, store.get(account) - amount)
    store.commit()
    return True
