"""The gateware, free of vendor parts, and the protocol that it speaks."""
