# Read-only replicas of one space. Before applying this, push the image, fill the volume claim
# `polyseme-spaces` with a space named `en`, and create the key:
#
#     kubectl create secret generic polyseme-keys --from-literal=api="$(openssl rand -hex 32)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: polyseme
spec:
  replicas: 2
  selector:
    matchLabels: {app: polyseme}
  template:
    metadata:
      labels: {app: polyseme}
    spec:
      # Otherwise the Service below would set POLYSEME_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35 # above the drain and the grace together
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: polyseme
          image: polyseme:0.2.0
          args: [serve, /spaces/en]
          env:
            - {name: POLYSEME_WORKERS, value: "2"}
            - {name: POLYSEME_READ_ONLY, value: "true"}
            - {name: POLYSEME_METRICS_PORT, value: "9090"}
            - {name: POLYSEME_DRAIN_SECONDS, value: "5"}
            - {name: POLYSEME_API_KEY_FILE, value: /keys/api}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          # Health needs no key. Kubernetes' gRPC probes are plaintext, so end TLS in front.
          startupProbe:
            grpc: {port: 50051}
            periodSeconds: 2
            failureThreshold: 90 # A new pod compiles its kernels.
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            grpc: {port: 50051}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            # The space's mapped files count as memory too: add their size.
            requests: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spaces, mountPath: /spaces, readOnly: true}
            - {name: keys, mountPath: /keys, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: spaces
          persistentVolumeClaim: {claimName: polyseme-spaces, readOnly: true}
        - name: keys
          secret: {secretName: polyseme-keys}
        - name: tmp
          emptyDir: {}
---
# A Service balances connections, not calls: open several, or put a gRPC proxy in front.
apiVersion: v1
kind: Service
metadata:
  name: polyseme
spec:
  selector: {app: polyseme}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
