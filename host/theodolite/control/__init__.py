"""The paper's control processor: from fixes and the mount's readings to angles and rates. It does no I/O."""
