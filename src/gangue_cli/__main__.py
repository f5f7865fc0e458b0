from gangue_cli.main import main

main()
