"""The trial's family `stages`: schemes and filters in which each stage reads the last at several places."""

from typing import Any

from formulas import DOWN, F32, HPC, MID, UP, formula, like

FIRST, LAST = slice(None, -1), slice(1, None)


def laplacian(u: Any) -> Any:
    return u[UP, MID] + u[DOWN, MID] + u[MID, UP] + u[MID, DOWN] - 4 * u[MID, MID]


def box(u: Any) -> Any:
    rows = u[UP, :] + u[MID, :] + u[DOWN, :]
    return rows[:, UP] + rows[:, MID] + rows[:, DOWN]


def sobel(u: Any) -> tuple[Any, Any]:
    across = u[UP, DOWN] - u[UP, UP] + 2 * (u[MID, DOWN] - u[MID, UP]) + u[DOWN, DOWN] - u[DOWN, UP]
    down = u[DOWN, UP] - u[UP, UP] + 2 * (u[DOWN, MID] - u[UP, MID]) + u[DOWN, DOWN] - u[UP, DOWN]
    return across, down


@formula("stages", HPC, lambda d, t: like(t, d.image()))
def cahn_hilliard(xp: Any, c: Any) -> Any:
    inner = c[MID, MID]
    potential = inner * inner * inner - inner - 0.5 * laplacian(c)
    return inner[MID, MID] + 0.01 * laplacian(potential)


@formula("stages", HPC, lambda d, t: like(t, d.image()))
def perona_malik(xp: Any, u: Any) -> Any:
    dx, dy = u[MID, LAST] - u[MID, FIRST], u[LAST, MID] - u[FIRST, MID]
    fx, fy = dx * xp.exp(-4 * dx * dx), dy * xp.exp(-4 * dy * dy)
    return u[MID, MID] + 0.2 * (fx[:, LAST] - fx[:, FIRST] + fy[LAST, :] - fy[FIRST, :])


@formula("stages", HPC, lambda d, t: like(t, d.image()))
def curvature_flow(xp: Any, u: Any) -> Any:
    gx, gy = u[MID, DOWN] - u[MID, UP], u[DOWN, MID] - u[UP, MID]
    length = xp.sqrt(gx * gx + gy * gy + 0.01)
    nx, ny = gx / length, gy / length
    return length[MID, MID] * (nx[MID, DOWN] - nx[MID, UP] + ny[DOWN, MID] - ny[UP, MID])


@formula("stages", HPC, lambda d, t: like(t, d.fill()))
def limited_burgers(xp: Any, u: Any) -> Any:
    jump = u[LAST] - u[FIRST]
    slope = xp.maximum(xp.minimum(jump[FIRST], jump[LAST]), 0) + xp.minimum(xp.maximum(jump[FIRST], jump[LAST]), 0)
    left, right = (u[MID] + 0.5 * slope)[FIRST], (u[MID] - 0.5 * slope)[LAST]
    flux = 0.25 * (left * left + right * right) - 0.5 * xp.maximum(xp.abs(left), xp.abs(right)) * (right - left)
    return u[2:-2] - 0.1 * (flux[LAST] - flux[FIRST])


@formula("stages", HPC, lambda d, t: like(t, d.image()))
def three_heat_steps(xp: Any, u: Any) -> Any:
    for _ in range(3):
        u = u[MID, MID] + 0.2 * laplacian(u)
    return u


@formula("stages", HPC, lambda d, t: like(t, d.fill(share=0.5), 2))
def lax_wendroff(xp: Any, depth: Any, momentum: Any) -> Any:
    def flux(q: Any) -> Any:
        h, m = q[0], q[1]
        return xp.stack((m, m * m / h + 0.5 * h * h), 0)

    q = xp.stack((depth + 1, momentum), 0)
    f = flux(q)
    half = flux(0.5 * (q[:, LAST] + q[:, FIRST]) - 0.05 * (f[:, LAST] - f[:, FIRST]))
    return q[:, MID] - 0.1 * (half[:, LAST] - half[:, FIRST])


@formula("stages", F32, lambda d, t: like(t, d.image()))
def smallest_eigenvalue(xp: Any, image: Any) -> Any:
    gx, gy = sobel(image)
    xx, yy, xy = box(gx * gx), box(gy * gy), box(gx * gy)
    return xx + yy - xp.sqrt(xp.square(xx - yy) + 4 * xy * xy)


@formula("stages", F32, lambda d, t: like(t, d.image()))
def edge_strength(xp: Any, image: Any) -> Any:
    gx, gy = sobel(box(xp.sqrt(image)))
    return xp.sqrt(gx * gx + gy * gy)
