"""Learn about a user's code by calling it, which happens only when she asks for that.

`measuring` is the whole job: `loading` finds the function, `discovery` puts each of the `layouts` through the `trials`,
and then `listing` tries every legal report or `search` looks for a lie. Nothing here proves anything, and nothing here
imports a framework that the code has not imported itself.
"""
