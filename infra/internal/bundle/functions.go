package bundle

import (
	"context"
	"io/fs"
	"os"
	"strings"
)

// Trigger is how events reach the Azure functions.
type Trigger string

// The kinds of trigger.
const (
	Queue     Trigger = "queue"
	EventGrid Trigger = "eventgrid"
)

const eventGridBindings = `{"bindings": [{"type": "eventGridTrigger", "direction": "in", "name": "event"}]}` + "\n"

// Lambda returns what the zip for AWS holds beside the configuration.
func (b Build) Lambda(ctx context.Context, checkout string) ([]File, error) {
	program, err := b.Program(ctx, checkout, "./functions/lambda", "bootstrap")
	return []File{program}, err
}

// Azure returns what the zip for Azure holds beside the configuration.
func (b Build) Azure(ctx context.Context, checkout string, trigger Trigger) ([]File, error) {
	files, err := declarations(os.DirFS(checkout), trigger)
	if err != nil {
		return nil, err
	}
	program, err := b.Program(ctx, checkout, "./functions/azure", b.Executable("handler"))
	return append(files, program), err
}

// declarations moves each function's folder beside host.json, where alone the host looks for it.
func declarations(checkout fs.FS, trigger Trigger) ([]File, error) {
	names, err := fs.Glob(checkout, "functions/*/function.json")
	if err != nil {
		return nil, err
	}
	var files []File
	for _, name := range append(names, "host.json") {
		data, err := fs.ReadFile(checkout, name)
		if err != nil {
			return nil, err
		}
		if trigger == EventGrid && strings.Contains(string(data), `"queueTrigger"`) {
			data = []byte(eventGridBindings)
		}
		files = append(files, File{Name: strings.TrimPrefix(name, "functions/"), Data: data})
	}
	return files, nil
}
