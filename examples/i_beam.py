"""Design an I-beam that is both cheap and stiff: what does each millimetre less of sag cost?"""

from matplotlib import pyplot

import swarmfuse as sf

SPAN, LOAD = 6.0, 40e3  # m, and N at the middle
# Young's modulus and the allowed stress in Pa, the density in kg/m^3, and a price for each kg
MATERIALS = {"steel": (210e9, 160e6, 7850, 1.5), "aluminium": (70e9, 140e6, 2700, 3.2)}


def section(height, width, flange, web):
    """The area and the second moment of area, from sizes in mm."""
    inner = height - 2 * flange
    return (2 * width * flange + inner * web) * 1e-6, (width * height**3 - (width - web) * inner**3) / 12 * 1e-12


def cost_and_sag(material, **sizes):
    modulus, _, density, price = MATERIALS[material]
    area, moment = section(**sizes)
    return price * density * area * SPAN, 1000 * LOAD * SPAN**3 / (48 * modulus * moment)


def limits(material, height, width, flange, web):
    """The bending stress, and the slenderness at which the web or a flange would buckle."""
    stress = LOAD * SPAN / 4 * height / 2000 / section(height, width, flange, web)[1]
    return stress / MATERIALS[material][1] - 1, height / web - 60, width / flange - 20


variables = {
    "material": sf.Choice(list(MATERIALS)),
    "height": (100, 500),
    "width": (50, 300),
    "flange": (4, 30),
    "web": sf.Step(3, 16, 1),
}
front = sf.pareto(cost_and_sag, variables, constraints=limits, points=60, seed=0)
print(front.message, f"{len(front.x)} designs, from {front.fun[0, 0]:.0f} to {front.fun[-1, 0]:.0f} in cost.")

figure, ax = pyplot.subplots(figsize=(6.4, 4), layout="constrained")
sf.plot.front(front, ["cost", "sag (mm)"], ax=ax).set(xscale="log", yscale="log")
is_steel = front.params["material"] == "steel"
ax.scatter(*front.fun[~is_steel].T, s=16, label="aluminium")
ax.collections[0].set_label("steel")
ax.legend()
figure.savefig("i_beam.png", dpi=90)
