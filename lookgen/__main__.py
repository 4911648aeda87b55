from lookgen.cli import main

main(prog_name="lookgen")
