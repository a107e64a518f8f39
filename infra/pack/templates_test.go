package pack

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

var woken = map[ledger.Stage]string{ledger.Listed: "upload", ledger.Staged: "deltalog", ledger.Settled: "archive"}

// read joins the files that match the patterns, tests aside.
func read(t *testing.T, patterns ...string) string {
	t.Helper()
	var text []byte
	for _, pattern := range patterns {
		names, err := filepath.Glob(pattern)
		if err != nil || len(names) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			text = append(text, data...)
		}
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// captures returns the first group of every match, each once and in order.
func captures(text, pattern string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if len(got) == 0 || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// markerFolder is where the ledger really puts a stage's markers, below the work area.
func markerFolder(t *testing.T, stage ledger.Stage) string {
	t.Helper()
	work := store.NewFolder(memory.New(), store.Location{Scheme: store.S3, Bucket: "b"})
	if err := ledger.New(work, "FLOW").Mark(t.Context(), ledger.Ref{Stage: stage}, ledger.File{}); err != nil {
		t.Fatal(err)
	}
	for object, err := range work.List(t.Context(), store.ListOptions{Recursive: true}) {
		if folder, _, found := strings.Cut(object.Key, "FLOW/"); found && err == nil {
			return folder
		}
	}
	t.Fatal("no marker was written")
	return ""
}

func functionNames(t *testing.T) []string {
	return captures(read(t, "../../functions/dispatch/*.go"), `Function = "(\w+)"`)
}

// manyFeeds is a configuration of 500 feeds below a root.
func manyFeeds(root string) string {
	text := "work: " + root + "/work\nnotify: {webhook: '${HOOK_URL}'}\nflows:\n"
	for i := range 500 {
		text += fmt.Sprintf("  feed%[2]d: {source: {url: %[1]s/landing/partner-%[2]d}, table: {url: %[1]s/tables/partner-%[2]d}, archive: {url: %[1]s/archive/partner-%[2]d}}\n", root, i)
	}
	return text
}

// templatesFor writes all that pack does but for the zip, and returns the folder.
func templatesFor(t *testing.T, text string, o Options) string {
	t.Helper()
	o.Config, o.Arch, o.Partition, o.Account, o.Trigger = project(t, text), "amd64", "aws", "acct", cmp.Or(o.Trigger, "queue")
	j, err := o.prepare()
	if err != nil {
		t.Fatal(err)
	}
	out := t.TempDir()
	if err := write(out, j.files); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestTheSAMTemplateAgreesWithTheCode(t *testing.T) {
	out := templatesFor(t, manyFeeds("s3://lake"), Options{Variables: []string{"A_1", "A1", "AWS_REGION"}})
	template := read(t, out+"/aws/template.yaml")
	// block returns an entry of the template's Resources or Parameters.
	block := func(name string) string {
		return regexp.MustCompile(`(?m)^  ` + name + `:\n(    .*\n)+`).FindString(template)
	}
	expect(t, "functions", captures(template, `LAKEDROP_FUNCTION: (\w+)`), functionNames(t)...)
	for _, stage := range ledger.Stages() {
		rule, function := block(title(string(stage))+"Rule"), block(title(woken[stage])+"Function")
		queue := title(woken[stage]) + "Events"
		expect(t, "the prefix of "+rule, captures(rule, `"prefix":"work/([^"]+)`), markerFolder(t, stage))
		expect(t, "the target of "+rule, captures(rule, `(\w+Events)\.Arn`), queue, "DeadEvents")
		expect(t, "the queue of "+function, captures(function, `(\w+Events)\.Arn`), queue)
		expect(t, "the handler of "+function, captures(function, `LAKEDROP_FUNCTION: (\w+)`), woken[stage])
		// Without this Lambda would delete the messages that the function names as failed.
		expect(t, "the response of "+function, captures(function, `FunctionResponseTypes: \[(\w+)\]`), "ReportBatchItemFailures")
	}
	expect(t, "variables", captures(template, `(?m)^        "(\w+": !Ref \w+)`), `A1": !Ref EnvA1`, `A_1": !Ref EnvA12`, `HOOK_URL": !Ref EnvHookUrl`)
	code := read(t, "../../functions/lambda/*.go", "../../shared/config/load.go")
	expect(t, "settings", captures(template, `(LAKEDROP_\w+):`), captures(code, `Getenv\("(LAKEDROP_\w+)"\)`)...)

	// The emulator's stacks keep neither of these settings, so a deployment cannot show them.
	module := read(t, out+"/aws/terraform/*.tf")
	expect(t, "loop detection", append(captures(template, `RecursiveLoop: (\w+)`), captures(module, `recursive_loop = "(\w+)`)...), "Allow", "Allow")
	expect(t, "network", captures(template, `(?s)VpcConfig: !If\s+- HasNetwork\s+- (.*?)\s+- !Ref AWS::NoValue`),
		"SubnetIds: !Ref SubnetIds\n        SecurityGroupIds: !Ref SecurityGroupIds")

	declared, _, _ := strings.Cut(template, "\nConditions:")
	for what, c := range map[string]struct{ got, most int }{
		"bytes": {len(template), 1_000_000}, "parameters": {strings.Count(declared, "    Type: "), 200},
		// The transform adds six.
		"resources": {strings.Count(template, "    Type: AWS::") + 6, 500},
	} {
		if c.got > c.most {
			t.Errorf("the template has %d %s, and CloudFormation allows %d", c.got, what, c.most)
		}
	}
	choices := []string{"EnvA1", "EnvA12", "EnvHookUrl"}
	for _, p := range parametersFor(captures(module, `(?m)^variable "(\w+)"`)) {
		if !slices.Contains([]string{"name", "package", "variables"}, p.Variable) {
			choices = append(choices, strings.TrimPrefix(p.Name, "Env"))
		}
	}
	expect(t, "parameters", captures(declared, `(?m)^  (\w+):$`), choices...)
}

func TestTheBicepTemplateAgreesWithTheCode(t *testing.T) {
	out := templatesFor(t, manyFeeds("az://lake"), Options{})
	template, parameters := read(t, out+"/azure/main.bicep"), read(t, out+"/azure.parameters.json")
	queuePrefix := strings.Join(captures(template, `var queuePrefix = '(.*)'`), "")
	for _, stage := range ledger.Stages() {
		function := woken[stage]
		route := `(?s)"name": "` + string(stage) + `1",\s+"function": "` + function + `".*?/lake/blobs/work/([^"]+)`
		expect(t, "the prefix of "+function, captures(parameters, route), markerFolder(t, stage))
		expect(t, "the queue of "+function, captures(read(t, "../../functions/"+function+"/function.json"), `"queueName": "(.*)"`), queuePrefix+function)
	}
	expect(t, "queues", captures(strings.Join(captures(template, `var queued = (.*)`), ""), `'(\w+)'`), slices.Collect(maps.Values(woken))...)

	code := read(t, "../../functions/azure/*.go", "../../shared/config/load.go")
	for _, name := range functionNames(t) {
		expect(t, "the binding of "+name, captures(read(t, "../../functions/"+name+"/function.json"), `"name": "(.*)"`), captures(code, `binding = "(\w+)"`)...)
	}
	bindings := read(t, "../../functions/*/function.json")
	expect(t, "variables", captures(template, `(LAKEDROP_\w+):`), captures(code+bindings, `(?:Getenv\("|%)(LAKEDROP_\w+)`)...)
	expect(t, "connection", captures(template, `(\w+)__queueServiceUri`), captures(bindings, `"connection": "(.*)"`)...)
	expect(t, "account", captures(template, `(AZURE_STORAGE_\w+): storageAccount`), captures(read(t, "../../shared/store/internal/azure/*.go"), `"(AZURE_STORAGE_ACCOUNT)"`)...)
	expect(t, "event types", captures(parameters, `"Microsoft\.Storage\.(\w+)"`),
		captures(read(t, "../../shared/event/azureevent/*.go"), `azsystemevents\.TypeStorage(\w+)`)...)
	expect(t, "executable", captures(read(t, "../../host.json"), `"defaultExecutablePath": "(.*)"`), captures(read(t, "../internal/bundle/*.go"), `Executable\("(\w+)"\)`)...)

	var packed struct{ Parameters map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(parameters), &packed); err != nil || len(parameters) > 4_000_000 {
		t.Fatalf("a parameter file of %d bytes: %v", len(parameters), err)
	}
	expect(t, "parameters", captures(template, `(?m)^param (\w+) [^=\n]+$`), slices.Collect(maps.Keys(packed.Parameters))...)
}

func TestCfnLintHasNoComplaint(t *testing.T) {
	t.Parallel()
	template := templatesFor(t, manyFeeds("s3://lake"), Options{}) + "/aws/template.yaml"
	// Some builds of the launcher are broken, so the Python beside it runs the module.
	python := filepath.Join(filepath.Dir(testenv.Tool(t, "cfn-lint")), "python3")
	cmd := exec.Command(python, "-c", "from cfnlint.runner import main; main()", "--include-checks", "I", "--template", template)
	if _, err := os.Stat(python); err != nil {
		cmd = exec.Command("cfn-lint", cmd.Args[3:]...)
	}
	if output, err := cmd.CombinedOutput(); err != nil || len(bytes.TrimSpace(output)) > 0 {
		t.Errorf("%v\n%s", err, output)
	}
}

// compileBicep fails the test on any warning.
func compileBicep(t *testing.T, path string) []byte {
	bicep := testenv.Tool(t, "bicep")
	cmd := exec.Command(bicep, "build", "--no-restore", "--stdout", path)
	// conda-forge's launcher needs these, and the official binary ignores them.
	prefix := filepath.Dir(filepath.Dir(bicep))
	cmd.Env = append(os.Environ(), "CONDA_PREFIX="+prefix, "DOTNET_ROOT="+filepath.Join(prefix, "lib", "dotnet"), "DOTNET_ROLL_FORWARD=Major")
	var warnings bytes.Buffer
	cmd.Stderr = &warnings
	compiled, err := cmd.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("%v\n%s", err, &warnings)
	}
	return compiled
}
