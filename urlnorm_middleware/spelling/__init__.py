"""Text functions, without I/O: find the mangled spaces in a path, and work out its repairs.

A *path* here is legal URL text: ASCII, in which each ``%`` starts an escape. A *blank* is a space,
a line break or an invisible character. A *layer* is one extra round of percent-encoding: ``%2520``
is ``%20`` with one layer. A *mark* is a suspicious spelling at one position of a path.

A repair leaves the rest of the path spelled as it was. Every function takes linear time.
"""
