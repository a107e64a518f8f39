// Package infra_test holds the deployment templates against their linters and against the code.
package infra_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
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
	return captures(read(t, "../functions/dispatch/*.go"), `Function = "(\w+)"`)
}

func title(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

func TestTheSAMTemplateAgreesWithTheCode(t *testing.T) {
	template := read(t, "aws/template.yaml")
	// block returns an entry of the template's Resources or Parameters.
	block := func(name string) string {
		return regexp.MustCompile(`(?m)^  ` + name + `:\n(    .*\n)+`).FindString(template)
	}
	expect(t, "functions", captures(template, `LAKEDROP_FUNCTION: (\w+)`), functionNames(t)...)
	for _, stage := range ledger.Stages() {
		rule, function := block(title(string(stage))+"Rule"), block(title(woken[stage])+"Function")
		queue := title(woken[stage]) + "Queue"
		expect(t, "the prefix of "+rule, captures(rule, `prefix: !Sub \$\{WorkPrefix\}(\S+)`), markerFolder(t, stage))
		expect(t, "the target of "+rule, captures(rule, `(\w+Queue)\.Arn`), queue)
		expect(t, "the queue of "+function, captures(function, `(\w+Queue)\.Arn`), queue)
		expect(t, "the handler of "+function, captures(function, `LAKEDROP_FUNCTION: (\w+)`), woken[stage])
		// Without this Lambda would delete the messages that the function names as failed.
		expect(t, "the response of "+function, captures(function, `FunctionResponseTypes: \[(\w+)\]`), "ReportBatchItemFailures")
	}
	expect(t, "the target of sources", captures(block("SourceRule"), `(\w+Queue)\.Arn`), "UploadQueue")
	expect(t, "loop detection", captures(template, `RecursiveLoop: (\w+)`), "Allow")
	for _, roles := range captures(template, `Roles: \[(.*)\]`) {
		if !strings.Contains(roles, "ListRole") {
			t.Errorf("the timer may run any step, but lacks the policy of %s", roles)
		}
	}

	code := read(t, "../functions/lambda/*.go", "../shared/config/load.go")
	expect(t, "variables", captures(template, `(LAKEDROP_\w+):`), captures(code, `Getenv\("(LAKEDROP_\w+)"\)`)...)
	expect(t, "zip", captures(template, `CodeUri: \.\./\.\./dist/(\S+)`), captures(read(t, "pack/*.go"), `"aws", "(\S+\.zip)"`)...)

	declared, _, _ := strings.Cut(template, "\nConditions:")
	required := slices.DeleteFunc(captures(declared, `(?m)^  (\w+):$`), func(name string) bool { return strings.Contains(block(name), "Default:") })
	packed, _, _ := plan.Plan{}.AWS("amd64")
	expect(t, "parameters", required, captures(packed, `(?m)^(\w+)=`)...)
}

func TestEachRoleMayDoWhatItsFunctionDoes(t *testing.T) {
	granted := map[string][]string{}
	policy := regexp.MustCompile(`Roles: \[(.*)\]\n(?:      .*\n){4} +Action: \[(.*)\]\n +Resource: !Ref (\w+)Arns`)
	for _, match := range policy.FindAllStringSubmatch(read(t, "aws/template.yaml"), -1) {
		for _, role := range captures(match[1], `(\w+)Role`) {
			granted[role+" "+match[3]] = append(granted[role+" "+match[3]], captures(match[2], `s3:(\w+)`)...)
		}
	}
	get := []string{"GetObject"}
	put := append([]string{"PutObject", "AbortMultipartUpload"}, get...)
	all := append([]string{"DeleteObject"}, put...)
	for grant, want := range map[string][]string{
		"Upload Source": get, "Upload Table": all, "Upload Copy": all, "Upload Archive": get, "Deltalog Table": all, "Deltalog Source": get,
		"Archive Source": get, "Archive ArchivedSource": {"DeleteObject"}, "Archive Archive": put, "List Listing": put,
	} {
		expect(t, grant, slices.Sorted(slices.Values(granted[grant])), want...)
	}
}

func TestTheBicepTemplateAgreesWithTheCode(t *testing.T) {
	template := read(t, "azure/main.bicep")
	queuePrefix := strings.Join(captures(template, `var queuePrefix = '(.*)'`), "")
	for _, stage := range ledger.Stages() {
		function := woken[stage]
		route := `function: '` + function + `', prefix: '\$\{workContainer\}/\$\{workPrefix\}(.*)'`
		expect(t, "the prefix of "+function, captures(template, route), markerFolder(t, stage))
		expect(t, "the queue of "+function, captures(read(t, "../functions/"+function+"/function.json"), `"queueName": "(.*)"`), queuePrefix+function)
	}
	expect(t, "queues", captures(strings.Join(captures(template, `var queued = (.*)`), ""), `'(\w+)'`), slices.Collect(maps.Values(woken))...)

	code := read(t, "../functions/azure/*.go", "../shared/config/load.go")
	for _, name := range functionNames(t) {
		expect(t, "the binding of "+name, captures(read(t, "../functions/"+name+"/function.json"), `"name": "(.*)"`), captures(code, `binding = "(\w+)"`)...)
	}
	bindings := read(t, "../functions/*/function.json")
	expect(t, "variables", captures(template, `(LAKEDROP_\w+):`), captures(code+bindings, `(?:Getenv\("|%)(LAKEDROP_\w+)`)...)
	expect(t, "connection", captures(template, `(\w+)__queueServiceUri`), captures(bindings, `"connection": "(.*)"`)...)
	expect(t, "account", captures(template, `(AZURE_STORAGE_\w+): storageAccount`), captures(read(t, "../shared/store/internal/azure/*.go"), `"(AZURE_STORAGE_ACCOUNT)"`)...)
	expect(t, "event types", captures(read(t, "azure/storage.bicep"), `'Microsoft\.Storage\.(\w+)'`),
		captures(read(t, "../shared/event/azureevent/*.go"), `azsystemevents\.TypeStorage(\w+)`)...)
	expect(t, "executable", captures(read(t, "../host.json"), `"defaultExecutablePath": "(.*)"`), captures(read(t, "internal/bundle/*.go"), `Executable\("(\w+)"\)`)...)

	text, _, err := plan.Plan{}.Azure("account", "queue")
	var packed struct{ Parameters map[string]json.RawMessage }
	if err != nil || json.Unmarshal([]byte(text), &packed) != nil {
		t.Fatalf("%s: %v", text, err)
	}
	expect(t, "parameters", captures(template, `(?m)^param (\w+) [^=\n]+$`), slices.Collect(maps.Keys(packed.Parameters))...)
}

func TestCfnLintHasNoComplaint(t *testing.T) {
	// Some builds of the launcher are broken, so the Python beside it runs the module.
	python := filepath.Join(filepath.Dir(testenv.Tool(t, "cfn-lint")), "python3")
	cmd := exec.Command(python, "-c", "from cfnlint.runner import main; main()", "--include-checks", "I", "--template", "aws/template.yaml")
	if _, err := os.Stat(python); err != nil {
		cmd = exec.Command("cfn-lint", cmd.Args[3:]...)
	}
	if output, err := cmd.CombinedOutput(); err != nil || len(bytes.TrimSpace(output)) > 0 {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestBicepHasNoComplaint(t *testing.T) {
	bicep := testenv.Tool(t, "bicep")
	cmd := exec.Command(bicep, "build", "--no-restore", "--stdout", "azure/main.bicep")
	// conda-forge's launcher needs these, and the official binary ignores them.
	prefix := filepath.Dir(filepath.Dir(bicep))
	cmd.Env = append(os.Environ(), "CONDA_PREFIX="+prefix, "DOTNET_ROOT="+filepath.Join(prefix, "lib", "dotnet"), "DOTNET_ROLL_FORWARD=Major")
	var warnings bytes.Buffer
	cmd.Stderr = &warnings
	if compiled, err := cmd.Output(); err != nil || warnings.Len() > 0 || !json.Valid(compiled) {
		t.Errorf("%v\n%s", err, &warnings)
	}
}
