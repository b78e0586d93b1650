"""The methods. Each is a `Format` and an `Auditor`, as `audit/seam.py` defines them."""
