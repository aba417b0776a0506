import cvc5


def cvc5_answers(smtlib):
    """cvc5's answer to each script in an exported file."""
    answers = []
    for script in smtlib.split("(reset)\n"):
        solver = cvc5.Solver(cvc5.TermManager())
        solver.setOption("rlimit", "300000")
        parser = cvc5.InputParser(solver)
        parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "obligation")
        while not (command := parser.nextCommand()).isNull():
            answers += command.invoke(solver, parser.getSymbolManager()).split()[:1]
    return answers
