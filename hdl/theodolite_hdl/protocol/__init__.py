"""The one definition of every register and packet. Plain Python, so that the host starts without Amaranth."""
