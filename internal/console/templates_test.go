package console

import (
	"html/template"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"testing"
	"text/template/parse"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/service"
)

// dataByPage holds a value of the type that each page receives as pageView.Data.
var dataByPage = map[string]any{
	"alert-email":      alertEmailData{},
	"conditions":       conditionListData{},
	"dead-letters":     deadLetterListData{},
	"deliveries":       deliveryListData{},
	"delivery":         deliveryData{},
	"destination":      destinationData{},
	"destination-form": destinationFormData{},
	"destinations":     tidings.Page[service.DestinationSummary]{},
	"ended-session":    endedSessionData{},
	"event":            eventData{},
	"event-type-form":  "",
	"event-types":      tidings.Page[tidings.EventType]{},
	"events":           eventListData{},
	"expired-link":     expiredLinkData{},
	"invalid-message":  invalidMessageData{},
	"invalid-messages": tidings.Page[tidings.InvalidMessage]{},
	"key":              tidings.Key{},
	"keys":             tidings.Page[tidings.Key]{},
	"attempts":         tidings.Page[tidings.AttemptRecord]{},
	"audit-log":        tidings.Page[tidings.AuditEntry]{},
	"overview":         overviewData{},
	"portal-link":      portalLinkData{},
	"problem":          &tidings.Problem{},
	"reader-keys":      tidings.Page[tidings.Key]{},
	"reference":        apiReference{},
	"replay":           tidings.Replay{},
	"replay-form":      nil,
	"search-results":   searchData{},
	"secret":           secretData{},
	"sign-in":          nil,
	"sign-in-failed":   singleSignOnErrorData{},
	"sign-in-link":     nil,
	"suppressions":     suppressionListData{},
	"tenant-form":      tenantFormData{},
	"tenants":          tidings.Page[service.TenantSummary]{},
	"verify":           verificationGuideData{},
}

// The template package resolves a name only when it executes that branch, so a rename could otherwise break a rarely shown one.
func TestTemplates_EveryBranch_RefersToExistingNames(t *testing.T) {
	c := &Console{publicURL: &url.URL{}}
	loaders := c.newTemplateLoaders()
	if actual, expected := slices.Sorted(maps.Keys(dataByPage)), slices.Sorted(maps.Keys(loaders)); !slices.Equal(actual, expected) {
		t.Fatalf("dataByPage has the pages %v, expected %v", actual, expected)
	}
	for pageName, data := range dataByPage {
		checker := templateChecker{t: t, templates: loaders[pageName](), funcs: c.newTemplateFuncs(), dataType: reflect.TypeOf(data)}
		checker.checkTemplate("layout.html", reflect.TypeFor[pageView]())
	}
}

// A templateChecker infers the type of each expression in a page's templates. A nil type is unknown, and has no members.
type templateChecker struct {
	t         *testing.T
	templates *template.Template
	funcs     template.FuncMap
	dataType  reflect.Type
	tree      *parse.Tree // of the template being checked
}

// A typeScope holds the types of dot, under the key ".", and of the variables in scope.
type typeScope map[string]reflect.Type

func (c templateChecker) checkTemplate(name string, dotType reflect.Type) {
	definition := c.templates.Lookup(name)
	if definition == nil {
		c.t.Errorf("%s calls the undefined template %q", c.tree.ParseName, name)
		return
	}
	c.tree = definition.Tree
	c.checkList(c.tree.Root, typeScope{".": dotType, "$": dotType})
}

func (c templateChecker) checkList(list *parse.ListNode, scope typeScope) {
	if list == nil {
		return
	}
	scope = maps.Clone(scope)
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			resultType := c.inferType(node.Pipe, scope)
			for _, variable := range node.Pipe.Decl {
				scope[variable.Ident[0]] = resultType
			}
		case *parse.TemplateNode:
			c.checkTemplate(node.Name, c.inferType(node.Pipe, scope))
		case *parse.IfNode:
			c.inferType(node.Pipe, scope)
			c.checkBranch(&node.BranchNode, scope, scope["."])
		case *parse.WithNode:
			c.checkBranch(&node.BranchNode, scope, c.inferType(node.Pipe, scope))
		case *parse.RangeNode:
			c.checkBranch(&node.BranchNode, scope, c.inferType(node.Pipe, scope).Elem())
		}
	}
}

func (c templateChecker) checkBranch(branch *parse.BranchNode, scope typeScope, dotType reflect.Type) {
	bodyScope := maps.Clone(scope)
	bodyScope["."] = dotType
	if variables := branch.Pipe.Decl; len(variables) > 0 {
		bodyScope[variables[len(variables)-1].Ident[0]] = dotType
	}
	c.checkList(branch.List, bodyScope)
	c.checkList(branch.ElseList, scope)
}

func (c templateChecker) inferType(node parse.Node, scope typeScope) (resultType reflect.Type) {
	switch node := node.(type) {
	case *parse.PipeNode:
		if node == nil {
			return nil
		}
		for _, command := range node.Cmds {
			for _, argument := range command.Args[1:] {
				c.inferType(argument, scope)
			}
			resultType = c.inferType(command.Args[0], scope)
		}
	case *parse.IdentifierNode:
		if function, ok := c.funcs[node.Ident]; ok {
			return reflect.TypeOf(function).Out(0)
		}
	case *parse.DotNode:
		return scope["."]
	case *parse.FieldNode:
		return c.resolveMembers(node, scope["."], node.Ident)
	case *parse.VariableNode:
		return c.resolveMembers(node, scope[node.Ident[0]], node.Ident[1:])
	case *parse.ChainNode:
		return c.resolveMembers(node, c.inferType(node.Node, scope), node.Field)
	}
	return resultType
}

func (c templateChecker) resolveMembers(node parse.Node, receiverType reflect.Type, names []string) reflect.Type {
	for _, name := range names {
		memberType := findMemberType(receiverType, name)
		if receiverType == reflect.TypeFor[pageView]() && name == "Data" {
			memberType = c.dataType
		}
		if memberType == nil {
			location, _ := c.tree.ErrorContext(node)
			c.t.Errorf("%s: type %v has no exported field or method %s", location, receiverType, name)
			return nil
		}
		receiverType = memberType
	}
	return receiverType
}

// findMemberType returns the type of a field or of a method's first result, or nil if receiverType has no such member.
func findMemberType(receiverType reflect.Type, name string) reflect.Type {
	if receiverType == nil {
		return nil
	}
	if method, ok := receiverType.MethodByName(name); ok {
		return method.Type.Out(0)
	}
	if receiverType.Kind() == reflect.Pointer {
		receiverType = receiverType.Elem()
	}
	if receiverType.Kind() == reflect.Struct {
		if field, ok := receiverType.FieldByName(name); ok && field.IsExported() {
			return field.Type
		}
	}
	return nil
}
