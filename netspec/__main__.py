from netspec.cli.main import main

main()
