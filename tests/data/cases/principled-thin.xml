<scene version='3.0.0'><integrator type='path'/>
<sensor type='perspective'><float name='fov' value='40'/><film type='hdrfilm'><integer name='width' value='16'/><integer name='height' value='12'/><rfilter type='box'/></film><transform name='to_world'><lookat origin='0.5 0.3 3' target='0 0 0' up='0 1 0'/></transform></sensor>
<shape type='rectangle'><bsdf type='principledthin'><rgb name='base_color' value='.9 .5 .2'/><float name='spec_trans' value='0.5'/><float name='diff_trans' value='0.8'/><float name='sheen' value='0.6'/><float name='sheen_tint' value='0.5'/><float name='spec_tint' value='0.4'/><float name='flatness' value='0.3'/><float name='anisotropic' value='0.6'/><float name='roughness' value='0.4'/></bsdf></shape>
<emitter type='point'><point name='position' value='-.5 0 1'/></emitter>
<emitter type='point'><point name='position' value='-.3 0 -1'/></emitter></scene>
