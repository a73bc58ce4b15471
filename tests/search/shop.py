"""A small repository to search."""

SHOP = {
    "shop/passwords.py": '''\
import hashlib


def hash_password(password, salt):
    """Derive the stored form of a password."""
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)


def verify_password(password, salt, stored):
    return hash_password(password, salt) == stored
''',
    "shop/accounts.py": """\
from shop.passwords import verify_password


class Account:
    def log_in(self, password):
        if not verify_password(password, self.salt, self.stored):
            raise PermissionError("the account is locked until tomorrow")
""",
    "shop/cart.py": """\
class Cart:
    def total(self):
        return sum(line.price * line.quantity for line in self.lines)

    def apply_discount(self, percent):
        return self.total() * (100 - percent) / 100
""",
    "web/retry.ts": """\
/** Waits twice as long after each failure. */
export function exponentialBackoff(attempt: number): number {
  return 100 * 2 ** attempt;
}
""",
    "tests/test_cart.py": """\
from shop.cart import Cart


def test_discount_is_applied_to_the_total():
    assert Cart().apply_discount(10) == Cart().total() * 0.9
""",
    "docs/operations.md": """\
# Operations

Run the shop behind a proxy.

## Rotating certificates

Renew the certificate monthly, then reload the proxy.
""",
    "deploy/nginx.conf": "upstream storefront {\n  keepalive 32;\n}\n",
}
