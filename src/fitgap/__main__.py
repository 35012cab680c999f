from fitgap.cli.app import main

main()
