from viscoref._cli.main import main

main()
