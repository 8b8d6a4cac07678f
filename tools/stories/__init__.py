"""What `make demo` tells: one failure each, on a program in examples/.

A story's `tell` checks all that it claims, so the tests run it too, and go on with its stack.
"""
