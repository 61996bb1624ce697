"""Peak memory of whole commands on the CPU."""

from .common import ACHBP, Session


def peaks(session: Session) -> None:
    """achbp.pqr on 256³ points with -nogpu, by each method."""
    for method in ("direct", "fast"):
        keys = ["size=256", f"method={method}", "-nogpu", "-o", "map.dx"]
        seconds, peak = session.peak("run", "potential", ACHBP, *keys)
        figures = {"peak_mb": peak, "map_mb": 4 * 256**3 / 1e6}
        session.record(f"achbp, 256³, {method}", "darkfield", seconds, **figures)
