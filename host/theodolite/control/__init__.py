"""Points the mount. It reads what `tracking` says of the target, never changes it, and does no I/O."""
