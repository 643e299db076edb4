"""The shape of an objective around its minimum, from which the errors of a fit or of a likelihood follow."""
