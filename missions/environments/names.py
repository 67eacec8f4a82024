"""What packages are called by `import`, by conda and by mistake, beside their name on the index."""

import sys

from packaging.utils import canonicalize_name


def _table(text: str) -> dict[str, str]:
    return {key: value for key, _, value in (pair.partition("=") for pair in text.split())}


BY_IMPORT = _table("""
    absl=absl-py attr=attrs Bio=biopython bs4=beautifulsoup4 cairo=pycairo community=python-louvain
    Crypto=pycryptodome cv2=opencv-python-headless dateutil=python-dateutil docx=python-docx
    dotenv=python-dotenv ffmpeg=ffmpeg-python fitz=pymupdf git=gitpython faiss=faiss-cpu
    google.protobuf=protobuf haiku=dm-haiku hydra=hydra-core imblearn=imbalanced-learn jwt=pyjwt
    Levenshtein=python-levenshtein mpl_toolkits=matplotlib mpl_toolkits.basemap=basemap
    MySQLdb=mysqlclient OpenGL=pyopengl OpenSSL=pyopenssl osgeo=gdal ot=pot PIL=pillow
    pkg_resources=setuptools pptx=python-pptx psycopg2=psycopg2-binary pylab=matplotlib
    pyro=pyro-ppl pyximport=cython pywt=pywavelets ruamel=ruamel.yaml serial=pyserial
    shapefile=pyshp skbio=scikit-bio skimage=scikit-image sklearn=scikit-learn
    skopt=scikit-optimize sksurv=scikit-survival sonnet=dm-sonnet stan=pystan tree=dm-tree
    umap=umap-learn wx=wxpython yaml=pyyaml z3=z3-solver zmq=pyzmq
""")
# Listed under a name that installs nothing, or something else.
RENAMED = _table("""
    bs4=beautifulsoup4 cv2=opencv-python-headless dateutil=python-dateutil pil=pillow
    matplotlib-base=matplotlib msgpack-python=msgpack opencv=opencv-python-headless
    py-xgboost=xgboost pytables=tables pytorch=torch seaborn-base=seaborn skimage=scikit-image
    sklearn=scikit-learn yaml=pyyaml
""") | {
    # These need a display's libraries, which an image does not have.
    "opencv-python": "opencv-python-headless",
    "opencv-contrib-python": "opencv-contrib-python-headless",
}
# pandas imports these only when such a method is called.
BY_METHOD = _table("""
    ExcelWriter=openpyxl read_excel=openpyxl to_excel=openpyxl read_feather=pyarrow read_hdf=tables
    read_html=lxml read_parquet=pyarrow to_parquet=pyarrow to_latex=jinja2 to_markdown=tabulate
""")
# The first Python to include each of these. Before it, they came from the index.
BACKPORTS = _table("""
    configparser=3.2 contextvars=3.7 dataclasses=3.7 ipaddress=3.3 pathlib=3.4 statistics=3.4
    typing=3.5
""")
_COMMON = """
    accelerate altair arch arviz asteval astropy autograd bokeh cartopy catboost click cloudpickle
    cvxopt cvxpy cython dask datasets deap dgl dill einops emcee flask flax future gensim geopandas
    graphviz gym gymnasium h5py hdbscan hyperopt igraph imageio ipykernel ipython ipywidgets jax
    jaxlib jinja2 joblib jupyter keras librosa lifelines lightgbm lightning linearmodels lmfit lxml
    matplotlib mne mpmath nbconvert netcdf4 networkx nibabel nilearn nltk nose numba numexpr numpy
    numpyro omegaconf openpyxl optax optuna pandas papermill patsy pingouin plotly plotnine polars
    psutil pyarrow pydantic pydot pymc pymc3 pyproj pyreadstat pytest pytorch-lightning pytz
    rasterio rdkit regex requests rich scanpy scipy seaborn sentencepiece shap shapely six spacy
    sqlalchemy statsmodels sympy tables tabulate tensorboard tensorboardx tensorflow termcolor
    theano timm tokenizers toml torch torch-geometric torchaudio torchtext torchvision tqdm
    transformers typing-extensions uncertainties wandb xarray xgboost xlrd zarr
"""
WELL_KNOWN = {*_COMMON.split(), *BY_IMPORT.values(), *RENAMED.values()}
# What `pip freeze` picks up from conda, Windows, macOS and Debian.
_OF_ANOTHER_SYSTEM = """
    anaconda-client anaconda-navigator conda conda-build conda-package-handling cudatoolkit
    menuinst mkl-fft mkl-random mkl-service pip pkg-resources pyobjc pyobjc-core pypiwin32
    python-apt pywin32 pywinpty tensorflow-macos tensorflow-metal win-inet-pton wincertstore
"""
NOT_INSTALLABLE = set(_OF_ANOTHER_SYSTEM.split())
_ONLY_IN_PYTHON_2 = """
    __builtin__ BaseHTTPServer commands ConfigParser cookielib copy_reg cPickle cStringIO HTMLParser
    httplib Queue sets SocketServer StringIO thread Tkinter urllib2 urlparse UserDict xmlrpclib
"""
PYTHON_2_MODULES = set(_ONLY_IN_PYTHON_2.split())
_IN_SOME_PYTHON_3 = """
    __main__ aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression crypt
    distutils formatter imghdr imp lib2to3 nntplib parser pipes smtpd sndhdr sunau telnetlib uu
"""
STANDARD = {*sys.stdlib_module_names, *PYTHON_2_MODULES, *_IN_SOME_PYTHON_3.split()}


def package_for(module: str) -> str:
    parts = module.split(".")
    named = BY_IMPORT.get(".".join(parts[:2])) or BY_IMPORT.get(parts[0])
    return canonicalize_name(named or parts[0])
