"""The units that testing machines and cameras write."""

NEWTONS = {"N": 1.0, "kN": 1e3, "MN": 1e6, "mN": 1e-3, "cN": 1e-2, "daN": 10.0, "gf": 9.80665e-3, "kgf": 9.80665}
NEWTONS |= {"lbf": 4.4482216152605, "kip": 4448.2216152605}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
