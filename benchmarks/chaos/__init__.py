"""Goals run while their coordinators, workers and servers are killed, frozen and cut off."""
