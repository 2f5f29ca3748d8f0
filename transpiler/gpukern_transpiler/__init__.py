"""Python to typed IR to a target's code. Private to gpukern; it imports neither gpukern nor moderngl.

    glsl                the OpenGL target: layouts, passes of its own, spellings and the shader's text
    frontend            a function's syntax tree to IR
    source              a function's verified source
    language            `thread`, `vec3` and the other names that kernels use
    native              reading the source of users' native functions
    compiler            the list of the passes that every target runs
    passes              analyses and rewrites of the IR
    building            making IR, with constant folding and merging
    interface           what the runtime asks of the front end, and gets back
    ir, intrinsics      the IR's nodes, and its operations
    types               the types of numbers, and their promotion
    classes, errors     users' enums and named tuples; places in their source

Each line imports only from those below it, and nothing here imports a target.
"""
