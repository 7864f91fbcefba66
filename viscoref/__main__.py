from viscoref.cli.main import main

main()
