# The repository and the replies are model-written.
goal: |-
  A cent goes missing when a bill is shared
  How to reproduce:
  ```python
  sum(owed(100, "abc").values())  # 99
  ```
check: python3 -m unittest
files:
  ledger/__init__.py: ''
  ledger/bills.py: |
    from ledger.money import split


    def owed(cents, names):
        return dict(zip(names, split(cents, len(names))))
  ledger/money.py: |
    def split(cents, people):
        """Each person's share of a bill, in cents."""
        return [cents // people] * people
  tests/__init__.py: ''
  tests/test_bills.py: |
    import unittest

    from ledger.bills import owed


    class Bills(unittest.TestCase):
        def test_even(self):
            self.assertEqual(owed(100, "ab"), {"a": 50, "b": 50})
turns:
- relies_on:
  - "3\t    return [cents // people] * people"
  - def test_even
  calls:
  - edit_file:
      path: ledger/money.py
      old: '    return [cents // people] * people'
      new: |2-
            share, left = divmod(cents, people)
            return [share + (n < left) for n in range(people)]
  - edit_file:
      path: tests/test_bills.py
      old: '    def test_even'
      new: |2-
            def test_uneven(self):
                self.assertEqual(owed(100, "abc"), {"a": 34, "b": 33, "c": 33})

            def test_even
  - run_shell:
      command: python3 -m unittest
- relies_on:
  - exit code 0
  - Ran 2 tests
  says: split dropped the remainder. The first people now pay one cent more (ledger/money.py:3-4), and
    a test covers it.
patch_holds: +    share, left = divmod(cents, people)
