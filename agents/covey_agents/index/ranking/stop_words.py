"""The stems that say little about what a query is after."""

from covey_agents.index import terms

FILLER = frozenset(
    terms.all_stems("""
        a about also am an and any are as at be been being but by can could did do does doing done
        each for from had happen has have he here how i if in into is it its just me might must my
        no not of on or our over s she should so some such t than that the their them then there
        these they this those to too us very via was we were what when where whether which while
        who why will with without would you your
    """)
)
VAGUE = frozenset(
    terms.all_stems("""
        actually code codebase define explain find function get handle implement implementation
        live locate logic look mean perform place please project repo repository responsible show
        support take tell use way work
    """)
)
"""Words for asking about code. Unlike `FILLER`, they are sometimes what is asked about."""
STOP_WORDS = FILLER | VAGUE
