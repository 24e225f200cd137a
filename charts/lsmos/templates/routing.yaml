{{- if .Values.routing.enabled }}
{{- $isStable := .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- $version := ternary "v1" "v1beta1" $isStable }}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  {{- include "lsmos.clusterMetadata" . | nindent 2 }}
spec:
  # If anything goes wrong, the pod is created as it was written.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels: {lsmos.io/scheduler: {{ quote .Values.schedulerName }}}
    objectSelector:
      matchExpressions:
        # lsmos cannot schedule itself.
        - {key: app.kubernetes.io/name, operator: NotIn, values: [lsmos]}
        - {key: lsmos.io/scheduler, operator: NotIn, values: [default-scheduler]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
  matchConditions:
    # The API server has already filled in the default.
    - name: names-no-other-scheduler
      expression: object.spec.schedulerName == "default-scheduler"
    - name: has-no-node
      expression: "!has(object.spec.nodeName)"
    - name: has-no-device-claims
      expression: "!has(object.spec.resourceClaims)"
    - name: is-no-daemon
      expression: '!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "DaemonSet")'
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "replace", path: "/spec/schedulerName", value: {{ quote .Values.schedulerName }}}]'
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  {{- include "lsmos.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "lsmos.fullname" . | quote }}
{{- end }}
