package agent

// OwnArguments are a user's arguments for the server, less a leading program or config
// file name, which people copy from a plain valkey-server command line.
func OwnArguments(args []string) []string {
	for _, copied := range []string{"valkey-server", ConfigDir + "/" + ConfigFile} {
		if len(args) > 0 && args[0] == copied {
			args = args[1:]
		}
	}
	return args
}
