# The repository and the replies are model-written.
goal: A job with many attempts sleeps for hours. Cap each wait at a minute.
check: python3 -m unittest
files:
  jobs/retry.py: |
    def delays(attempts):
        """Seconds to wait before each further attempt."""
        return [2**n for n in range(attempts - 1)]
  jobs/worker.py: |
    import time

    from jobs import retry


    def run(job, attempts=3):
        for pause in retry.delays(attempts):
            if job():
                return True
            time.sleep(pause)
        return job()
  test_jobs.py: |
    import unittest

    from jobs.retry import delays


    class Retry(unittest.TestCase):
        def test_one_pause_between_each_two_attempts(self):
            self.assertEqual(len(delays(10)), 9)
turns:
- relies_on:
  - def delays
  calls:
  - edit_file:
      path: jobs/retry.py
      old: 2**n
      new: min(2**n, 60)
  - code_graph:
      query: callers
      symbol: delays
  - grep:
      pattern: sleep\(
      path: ''
  - run_shell:
      command: python3 -c "from jobs.retry import delays; print(delays(9))"
- relies_on:
  - jobs/worker.py:7 run (calls)
  - "6\tdef run(job"
  - 32, 60, 60]
  says: Each wait is now at most 60 seconds (jobs/retry.py:3). The only sleep takes its pause from there
    (jobs/worker.py:7-10).
patch_holds: +    return [min(2**n, 60)
